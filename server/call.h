// One plan's life on the server, whichever RPCs carry it: admit, fill, compute, drain.

#ifndef RIFFLE_SERVER_CALL_H_
#define RIFFLE_SERVER_CALL_H_

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/engine.h"
#include "proto/clock.h"
#include "proto/coverage.h"
#include "server/metrics.h"
#include "server/tenants.h"

namespace riffle::server {

struct OutputChunk {
  uint32_t tensor;
  int64_t offset;
  OwnedBytes data;
};

// Thread-safe: transfers run side by side, and everything else runs alone.
class Call {
 public:
  // Checks the plan, waits for its memory, and uploads its inline inputs. The plan must last
  // until the call has been computed or closed.
  static absl::StatusOr<std::shared_ptr<Call>> Admit(engine::Engine& engine, Metrics& metrics,
                                                     Tenant& tenant, v1::Plan& plan,
                                                     engine::Terms terms,
                                                     engine::Abandoned abandoned);

  Call(Metrics& metrics, Tenant& tenant, v1::Plan& plan)
      : metrics_(metrics), tenant_(tenant), plan_(plan) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  const Tenant& tenant() const { return tenant_; }

  // Writes part of an input, from the network's buffers or from shared memory. A byte can be
  // written only once.
  absl::Status Upload(uint32_t input, uint64_t offset, int64_t size,
                      std::span<const ByteSpan> pieces);
  absl::Status CopyIn(uint32_t input, uint64_t offset, ByteSpan shared);

  // Runs the plan if every input byte is there, and stores the outputs that it keeps. The result
  // has no contents for the returned outputs.
  absl::StatusOr<v1::Result> Compute(engine::Abandoned abandoned);

  // The next part of the returned outputs that nobody has taken, if any is left.
  absl::StatusOr<std::optional<OutputChunk>> TakeChunk();

  // Writes a whole returned output to shared memory, so that none of it comes as chunks.
  absl::Status CopyOut(uint32_t output, std::span<std::byte> shared);

  // Gives up the call's memory; whatever is tried afterwards fails with `reason`.
  void Close(absl::Status reason);

  // When bytes last moved. While the call computes, that is the far future.
  Clock::time_point last_progress() const { return last_progress_; }

 private:
  using Filler = absl::FunctionRef<absl::Status(engine::Backend&, std::byte* to)>;

  absl::StatusOr<std::vector<engine::Tensor>> ResolveInputs();
  absl::Status Fill(uint32_t input, uint64_t offset, int64_t size, Filler fill);
  absl::StatusOr<v1::Result> RunJob(engine::Abandoned abandoned)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(phase_);
  absl::Status CheckPhase(bool computed) const ABSL_SHARED_LOCKS_REQUIRED(phase_);

  Metrics& metrics_;
  Tenant& tenant_;
  v1::Plan& plan_;
  const Clock::time_point arrived_ = Clock::now();
  Clock::time_point admitted_;
  std::optional<Clock::time_point> succeeded_;
  std::atomic<Clock::time_point> last_progress_ = arrived_;

  mutable absl::Mutex phase_;
  std::unique_ptr<engine::Job> job_ ABSL_GUARDED_BY(phase_);
  // After the job, so that they are freed before it gives up its reservation.
  std::vector<engine::Tensor> outputs_ ABSL_GUARDED_BY(phase_);
  bool computed_ ABSL_GUARDED_BY(phase_) = false;
  absl::Status closed_ ABSL_GUARDED_BY(phase_);

  absl::Mutex cursor_ ABSL_ACQUIRED_AFTER(phase_);
  std::vector<Coverage> arrived_bytes_ ABSL_GUARDED_BY(cursor_);
  absl::Status failed_upload_ ABSL_GUARDED_BY(cursor_);
  std::vector<int64_t> taken_bytes_ ABSL_GUARDED_BY(cursor_);
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_CALL_H_
