#include <cstring>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/queue.h"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

template <class Unit>
struct Post {
  const Unit* from;
  Unit* to;

  __device__ void operator()(int64_t i) const { to[i] = from[i]; }
};

}  // namespace

absl::StatusOr<TimedStream> TimedStream::Create() {
  TimedStream timed;
  ASSIGN_OR_RETURN(timed.stream, NewStream());
  ASSIGN_OR_RETURN(timed.start, NewEvent(cudaEventDefault));
  ASSIGN_OR_RETURN(timed.stop, NewEvent(cudaEventDefault));
  ASSIGN_OR_RETURN(timed.mailbox, NewPinnedMemory(kMailboxBytes));
  return timed;
}

void Queue::Fill(void* memory, int byte, int64_t bytes) {
  Enqueue([&](cudaStream_t stream) { return cudaMemsetAsync(memory, byte, bytes, stream); });
}

absl::Status Queue::Read(const void* from, void* to, int64_t bytes) {
  if (dry() || !status_.ok()) return status_;
  // A copy engine takes over 100 microseconds to wake after another process has used the card.
  const int unit = std::min(UnitOf(bytes), 8);
  WithUnsigned(unit, [&]<class Unit>(Unit) {
    LaunchRange(*this, bytes / unit,
                Post<Unit>{static_cast<const Unit*>(from),
                           reinterpret_cast<Unit*>(stream_->mailbox.get())});
  });
  StopClock();
  Note(cudaStreamSynchronize(stream()));
  std::memcpy(to, stream_->mailbox.get(), bytes);
  return status_;
}

void Queue::StopClock() {
  if (std::exchange(running_, false)) Note(cudaEventRecord(stream_->stop.get(), stream()));
}

absl::StatusOr<double> Queue::Finish() {
  StopClock();
  Note(cudaStreamSynchronize(stream()));
  float milliseconds = 0;
  if (started_ && status_.ok()) {
    Note(cudaEventElapsedTime(&milliseconds, stream_->start.get(), stream_->stop.get()));
  }
  RETURN_IF_ERROR(status_);
  return milliseconds;
}

}  // namespace riffle::engine::cuda
