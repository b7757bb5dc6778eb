// Runs plans on one device, within a memory limit.
//
//   ASSIGN_OR_RETURN(auto job, engine.Admit(plan, inputs, {}, abandoned));
//   ... job->backend().Upload(pieces, job->input(0).data()) ...
//   ASSIGN_OR_RETURN(std::vector<Tensor> outputs, job->Run(abandoned));

#ifndef RIFFLE_ENGINE_ENGINE_H_
#define RIFFLE_ENGINE_ENGINE_H_

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/budget.h"
#include "engine/device.h"
#include "engine/program.h"
#include "riffle/v1/plan.pb.h"

namespace riffle::engine {

struct Terms {
  // A plan whose returned outputs may pass this is refused with OUT_OF_RANGE.
  int64_t max_output_bytes = std::numeric_limits<int64_t>::max();
  // If set, a plan that is not tiny is refused with FAILED_PRECONDITION.
  bool only_if_tiny = false;
  // A further budget that the plan must fit in, unless it is tiny.
  Budget* quota = nullptr;
};

// A plan that has been checked and has its memory.
class Job {
 public:
  Job(const v1::Plan& plan, Program program, Device& device, Reservation reservation)
      : plan_(plan),
        program_(std::move(program)),
        device_(device),
        reservation_(std::move(reservation)) {}

  const DeviceInfo& device() const { return device_.info(); }
  Backend& backend() { return *backend_; }

  // The caller fills every input that was not resident, before `Run`.
  const Tensor& input(int position) const { return inputs_[position]; }

  // Once only. Outputs that the plan keeps have their own share of the budget from here on.
  absl::StatusOr<std::vector<Tensor>> Run(Abandoned abandoned);

  double compute_ms() const { return compute_ms_; }

 private:
  friend class Engine;

  // Destroyed last to first: the back end waits for its work, and only then is memory given up.
  const v1::Plan& plan_;
  const Program program_;
  Device& device_;
  Reservation reservation_;
  std::vector<Tensor> pinned_;  // Resident inputs.
  std::vector<Tensor> inputs_;
  std::unique_ptr<Backend> backend_;
  double compute_ms_ = 0;
};

// Thread-safe. It must outlive its jobs and their tensors.
class Engine {
 public:
  // A plan is tiny if it has few steps, no resident tensor, and inputs and outputs of fewer than
  // `cpu_below` bytes. It runs on the CPU, where it takes less time than a round trip to a GPU, and
  // never waits for memory.
  Engine(std::unique_ptr<Device> device, int64_t cpu_below);

  Device& device() { return *device_; }
  Budget::Usage usage() const { return budget_.usage(); }

  // Checks and sizes the plan by a dry run, and waits for its memory. An input with a buffer is
  // resident; for one without, the job allocates. The plan must outlive the job.
  absl::StatusOr<std::unique_ptr<Job>> Admit(const v1::Plan& plan, std::vector<Tensor> inputs,
                                             const Terms& terms, Abandoned abandoned);

 private:
  absl::StatusOr<Reservation> Queue(const v1::Plan& plan, int64_t bytes, Budget* quota,
                                    Abandoned abandoned);

  std::unique_ptr<Device> device_;
  Budget budget_;
  std::atomic<int64_t> queued_bytes_ = 0;
  const int64_t cpu_below_;
  std::unique_ptr<Device> host_;
  Budget host_budget_;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_ENGINE_H_
