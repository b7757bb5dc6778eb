// One plan's stream, memory and settings: all that the code which launches kernels needs.

#ifndef RIFFLE_ENGINE_CUDA_QUEUE_H_
#define RIFFLE_ENGINE_CUDA_QUEUE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "engine/cuda/runtime.h"
#include "engine/tuning.h"
#include "engine/workspace.h"

namespace riffle::engine::cuda {

struct Hardware {
  int multiprocessors = 0;
  int shared_bytes = 0;  // The most dynamic shared memory that one block may have.
};

// Static shared memory comes on top of dynamic; no kernel that has both declares more than this.
inline constexpr int kStaticSharedBytes = 8192;

// Where kernels note faults. With none, the host learns that from its own memory.
struct FaultNotes {
  uint64_t* least_position;  // On the device.
  uint64_t* any;             // On the host.
};

// A stream, with events that time a plan on it.
struct TimedStream {
  static absl::StatusOr<TimedStream> Create();
  static constexpr int64_t kMailboxBytes = 8192;

  Stream stream;
  Event start;
  Event stop;
  PinnedMemory mailbox;  // `FaultNotes::any` follows it.
  DeviceMemory least_fault;
};

class Queue {
 public:
  // A dry queue has no stream, and launches nothing.
  Queue(const Hardware& hardware, const Tuning& tuning, std::shared_ptr<TimedStream> stream,
        Workspace workspace)
      : hardware_(hardware),
        tuning_(tuning),
        stream_(std::move(stream)),
        workspace_(std::move(workspace)) {
    ForgetFaults();
  }

  const Hardware& hardware() const { return hardware_; }
  const Tuning& tuning() const { return tuning_; }
  Workspace& workspace() { return workspace_; }
  bool dry() const { return workspace_.dry(); }

  // For transfers, which are not timed.
  cudaStream_t stream() const { return stream_->stream.get(); }

  // Enqueues timed work, unless the queue is dry or has failed. `work` takes the stream and returns
  // a cudaError_t. The first failure stays in `status`.
  template <class Work>
  void Enqueue(Work work) {
    if (dry() || !status_.ok()) return;
    if (!std::exchange(started_, true)) Note(cudaEventRecord(stream_->start.get(), stream()));
    running_ = true;
    Note(work(stream()));
  }

  void Fill(void* memory, int byte, int64_t bytes);

  // Up to kMailboxBytes of the host's memory that a kernel can write to.
  void* mailbox() const { return dry() ? nullptr : stream_->mailbox.get(); }

  // These wait for the work so far, and then copy to the host. A dry queue leaves `to` as it is.
  absl::Status ReadMailbox(void* to, int64_t bytes);
  absl::Status Read(const void* from, void* to, int64_t bytes);

  FaultNotes fault_notes() const;
  // As Backend::FirstFault.
  absl::StatusOr<std::optional<int64_t>> FirstFault();

  const absl::Status& status() const { return status_; }

  // As Backend::Finish.
  absl::StatusOr<double> Finish();

 private:
  void Note(cudaError_t error) { status_.Update(Check(error, "to run a step")); }
  // Stops the clock. Later work starts it again, and then the wait between counts too.
  void Wait();
  // Only while no kernel runs.
  void ForgetFaults();

  const Hardware& hardware_;
  const Tuning& tuning_;
  std::shared_ptr<TimedStream> stream_;
  Workspace workspace_;
  absl::Status status_;
  bool started_ = false;
  bool running_ = false;
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_QUEUE_H_
