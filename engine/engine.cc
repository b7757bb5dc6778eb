#include "engine/engine.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

constexpr int kMaxTinySteps = 16;
// Of the messages of waiting plans, which hold their inline inputs.
constexpr int64_t kMaxQueuedBytes = 256 * kMiB;

struct Footprint {
  int64_t peak_bytes = 0;
  int64_t returned_bytes = 0;
};

absl::Status AllocateInputs(Backend& backend, std::vector<Tensor>& inputs) {
  for (Tensor& input : inputs) {
    if (input) continue;
    ASSIGN_OR_RETURN(input.buffer, backend.workspace().Allocate(input.type.bytes()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Footprint> DryRun(const v1::Plan& plan, const Program& program, Device& device,
                                 std::vector<Tensor> inputs) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, device.NewBackend(nullptr));
  RETURN_IF_ERROR(AllocateInputs(*backend, inputs));
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                   program.Run(*backend, std::move(inputs), [] { return false; }));
  Footprint footprint{.peak_bytes = backend->workspace().peak_bytes()};
  for (int i = 0; i < plan.outputs_size(); ++i) {
    if (!plan.outputs(i).has_keep()) footprint.returned_bytes += outputs[i].type.bytes();
  }
  return footprint;
}

bool UsesResidents(const v1::Plan& plan) {
  return std::ranges::any_of(plan.inputs(), &v1::Tensor::has_resident) ||
         std::ranges::any_of(plan.outputs(), &v1::Output::has_keep);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> Job::Run(Abandoned abandoned) {
  ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                   program_.Run(*backend_, std::move(inputs_), abandoned));
  ASSIGN_OR_RETURN(compute_ms_, backend_->Finish());
  for (int i = 0; i < plan_.outputs_size(); ++i) {
    if (plan_.outputs(i).has_keep()) outputs[i].buffer->OutlivePlan(reservation_);
  }
  // Other plans need not wait for a slow download to get the scratch.
  reservation_.ShrinkTo(backend_->workspace().live_bytes());
  pinned_.clear();
  return outputs;
}

Engine::Engine(std::unique_ptr<Device> device, int64_t cpu_below)
    : device_(std::move(device)),
      budget_(device_->info().memory_limit),
      cpu_below_(cpu_below),
      host_(OpenCpu({})),
      host_budget_(host_->info().memory_limit) {}

absl::StatusOr<Reservation> Engine::Queue(const v1::Plan& plan, int64_t bytes, Budget* quota,
                                          Abandoned abandoned) {
  // The quota comes first, so that a tenant that has used its own up holds nobody else back.
  Reservation share;
  int64_t held = 0;
  bool overflows = false;
  const absl::Cleanup leave = [&] { queued_bytes_ -= held; };
  // Only a plan that has to wait is asked, so one that fits gets in however long the queue is.
  const auto gives_up = [&] {
    if (held == 0) {
      held = static_cast<int64_t>(plan.ByteSizeLong());
      overflows = (queued_bytes_ += held) > kMaxQueuedBytes;
    }
    return overflows || abandoned();
  };
  const auto reserve = [&](Budget& budget) -> absl::StatusOr<Reservation> {
    absl::StatusOr<Reservation> reserved = budget.Reserve(bytes, gives_up);
    if (overflows) return absl::ResourceExhaustedError("too many calls are waiting for memory");
    return reserved;
  };
  if (quota != nullptr) {
    ASSIGN_OR_RETURN(share, reserve(*quota));
  }
  ASSIGN_OR_RETURN(Reservation reservation, reserve(budget_));
  if (quota != nullptr) reservation.Pair(std::move(share));
  return reservation;
}

absl::StatusOr<std::unique_ptr<Job>> Engine::Admit(const v1::Plan& plan, std::vector<Tensor> inputs,
                                                   const Terms& terms, Abandoned abandoned) {
  RETURN_IF_ERROR(device_->health());
  ASSIGN_OR_RETURN(Program program, Program::Compile(plan));

  int64_t input_bytes = 0;
  for (const Tensor& input : inputs) input_bytes += input.type.bytes();
  bool on_host =
      input_bytes < cpu_below_ && plan.steps_size() <= kMaxTinySteps && !UsesResidents(plan);
  Footprint footprint;
  if (on_host) {
    ASSIGN_OR_RETURN(footprint, DryRun(plan, program, *host_, inputs));
    // Small inputs and outputs can still have large tensors between them.
    on_host = input_bytes + footprint.returned_bytes < cpu_below_ &&
              footprint.peak_bytes / 32 < cpu_below_;
  }
  if (!on_host) {
    if (terms.only_if_tiny) return absl::FailedPreconditionError("not tiny");
    ASSIGN_OR_RETURN(footprint, DryRun(plan, program, *device_, inputs));
  }
  if (footprint.returned_bytes > terms.max_output_bytes) {
    return Error(absl::StatusCode::kOutOfRange, "the outputs may come to ",
                 FormatBytes(footprint.returned_bytes), ", over the ",
                 FormatBytes(terms.max_output_bytes), " that this call can return; use RunStream");
  }

  // Even if they are released meanwhile, or this plan might wait for memory that it holds itself.
  std::vector<Residency> while_waiting;
  for (const Tensor& input : inputs) {
    if (input) while_waiting.emplace_back(input.buffer);
  }
  Device& device = on_host ? *host_ : *device_;
  ASSIGN_OR_RETURN(Reservation reservation,
                   on_host ? host_budget_.Reserve(footprint.peak_bytes, abandoned)
                           : Queue(plan, footprint.peak_bytes, terms.quota, abandoned));
  auto job = std::make_unique<Job>(plan, std::move(program), device, std::move(reservation));
  ASSIGN_OR_RETURN(job->backend_, device.NewBackend(&job->reservation_));
  job->pinned_ = inputs;
  job->inputs_ = std::move(inputs);
  RETURN_IF_ERROR(AllocateInputs(*job->backend_, job->inputs_));
  return job;
}

}  // namespace riffle::engine
