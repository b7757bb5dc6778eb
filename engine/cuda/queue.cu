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

FaultNotes NotesOf(const TimedStream& stream) {
  return {reinterpret_cast<uint64_t*>(stream.least_fault.get()),
          reinterpret_cast<uint64_t*>(stream.mailbox.get() + TimedStream::kMailboxBytes)};
}

}  // namespace

absl::StatusOr<TimedStream> TimedStream::Create() {
  TimedStream timed;
  ASSIGN_OR_RETURN(timed.stream, NewStream());
  ASSIGN_OR_RETURN(timed.start, NewEvent(cudaEventDefault));
  ASSIGN_OR_RETURN(timed.stop, NewEvent(cudaEventDefault));
  ASSIGN_OR_RETURN(timed.mailbox, NewPinnedMemory(kMailboxBytes + sizeof(uint64_t)));
  ASSIGN_OR_RETURN(timed.least_fault, NewDeviceMemory(sizeof(uint64_t)));
  *NotesOf(timed).any = 1;  // So that its first queue clears them.
  return timed;
}

void Queue::Fill(void* memory, int byte, int64_t bytes) {
  Enqueue([&](cudaStream_t stream) { return cudaMemsetAsync(memory, byte, bytes, stream); });
}

absl::Status Queue::ReadMailbox(void* to, int64_t bytes) {
  if (dry()) return status_;
  Wait();
  std::memcpy(to, mailbox(), bytes);
  return status_;
}

absl::Status Queue::Read(const void* from, void* to, int64_t bytes) {
  // A copy engine takes over 100 microseconds to wake after another process has used the card.
  const int unit = std::min(UnitOf(bytes), 8);
  WithUnsigned(unit, [&]<class Unit>(Unit) {
    LaunchRange(*this, bytes / unit,
                Post<Unit>{static_cast<const Unit*>(from), static_cast<Unit*>(mailbox())});
  });
  return ReadMailbox(to, bytes);
}

FaultNotes Queue::fault_notes() const { return dry() ? FaultNotes{} : NotesOf(*stream_); }

absl::StatusOr<std::optional<int64_t>> Queue::FirstFault() {
  if (dry()) return std::nullopt;
  Wait();
  RETURN_IF_ERROR(status_);
  if (*fault_notes().any == 0) return std::nullopt;
  int64_t position = 0;
  RETURN_IF_ERROR(Read(fault_notes().least_position, &position, sizeof position));
  ForgetFaults();
  return position;
}

void Queue::ForgetFaults() {
  if (dry() || *fault_notes().any == 0) return;
  Note(cudaMemsetAsync(fault_notes().least_position, 0xff, sizeof(uint64_t), stream()));
  if (status_.ok()) *fault_notes().any = 0;
}

void Queue::Wait() {
  if (std::exchange(running_, false)) Note(cudaEventRecord(stream_->stop.get(), stream()));
  Note(cudaStreamSynchronize(stream()));
}

absl::StatusOr<double> Queue::Finish() {
  Wait();
  float milliseconds = 0;
  if (started_ && status_.ok()) {
    Note(cudaEventElapsedTime(&milliseconds, stream_->start.get(), stream_->stop.get()));
  }
  RETURN_IF_ERROR(status_);
  return milliseconds;
}

}  // namespace riffle::engine::cuda
