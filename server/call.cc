#include "server/call.h"

#include <algorithm>

#include "proto/convert.h"
#include "proto/status.h"
#include "server/numbers.h"

namespace riffle::server {
namespace {

absl::StatusOr<engine::Tensor> ResolveInput(Store& store, v1::Tensor& input) {
  if (input.has_resident()) return store.Find(input.resident());
  ASSIGN_OR_RETURN(TensorType type, TypeOf(input));
  RETURN_IF_ERROR(PackNumbers(type, input));
  if (input.has_data()) RETURN_IF_ERROR(type.CheckBytes(std::ssize(input.data())));
  return engine::Tensor{std::move(type), nullptr};
}

}  // namespace

absl::StatusOr<std::shared_ptr<Call>> Call::Admit(engine::Engine& engine, Metrics& metrics,
                                                  Tenant& tenant, v1::Plan& plan,
                                                  engine::Terms terms,
                                                  engine::Abandoned abandoned) {
  Store& store = tenant.store;
  if (tenant.quota) terms.quota = &*tenant.quota;
  for (const std::string& handle : plan.release()) {
    v1::Resident released;
    released.set_handle(handle);
    store.Release(released);
  }
  RETURN_IF_ERROR(engine::CheckPlanSize(plan));
  for (const v1::Output& output : plan.outputs()) {
    if (output.has_keep()) RETURN_IF_ERROR(store.CheckCanKeep(output.keep()));
  }
  auto call = std::make_shared<Call>(metrics, tenant, plan);
  ASSIGN_OR_RETURN(std::vector<engine::Tensor> inputs, call->ResolveInputs());
  ASSIGN_OR_RETURN(call->job_, engine.Admit(call->plan_, std::move(inputs), terms, abandoned));
  call->last_progress_ = call->admitted_ = Clock::now();
  for (uint32_t position = 0; const v1::Tensor& input : call->plan_.inputs()) {
    const ByteSpan data = std::as_bytes(std::span(input.data()));
    RETURN_IF_ERROR(call->Upload(position++, 0, std::ssize(data), {&data, 1}));
  }
  return call;
}

Call::~Call() {
  if (succeeded_)
    metrics_.TimePhase(Metrics::Phase::kDownload, Milliseconds(Clock::now() - *succeeded_));
}

absl::StatusOr<std::vector<engine::Tensor>> Call::ResolveInputs() {
  const absl::MutexLock lock(&cursor_);
  std::vector<engine::Tensor> inputs;
  for (v1::Tensor& input : *plan_.mutable_inputs()) {
    absl::StatusOr<engine::Tensor> tensor = ResolveInput(tenant_.store, input);
    if (absl::IsInvalidArgument(tensor.status()))
      return Within(tensor.status(), "input ", inputs.size());
    ASSIGN_OR_RETURN(inputs.emplace_back(), std::move(tensor));
    // No byte of a resident tensor may be written.
    arrived_bytes_.emplace_back(input.has_resident() ? 0 : inputs.back().type.bytes());
  }
  return inputs;
}

absl::Status Call::Upload(uint32_t input, uint64_t offset, int64_t size,
                          std::span<const ByteSpan> pieces) {
  return Fill(input, offset, size,
              [&](engine::Backend& backend, std::byte* to) { return backend.Upload(pieces, to); });
}

absl::Status Call::CopyIn(uint32_t input, uint64_t offset, ByteSpan shared) {
  return Fill(input, offset, std::ssize(shared), [&](engine::Backend& backend, std::byte* to) {
    return backend.Copy(shared.data(), to, std::ssize(shared));
  });
}

absl::Status Call::Fill(uint32_t input, uint64_t offset, int64_t size, Filler fill) {
  const absl::ReaderMutexLock phase(&phase_);
  RETURN_IF_ERROR(CheckPhase(/*computed=*/false));
  {
    const absl::MutexLock lock(&cursor_);
    if (input >= arrived_bytes_.size()) {
      return Invalid("a chunk is for input ", input, ", but the plan has ", arrived_bytes_.size());
    }
    RETURN_IF_ERROR(Within(arrived_bytes_[input].Add(offset, size), "input ", input));
  }
  if (size == 0) return absl::OkStatus();
  metrics_.CountInput(size);
  absl::Status filled = fill(job_->backend(), job_->input(static_cast<int>(input)).data() + offset);
  last_progress_ = Clock::now();
  if (!filled.ok()) {
    const absl::MutexLock lock(&cursor_);
    failed_upload_ = filled;
  }
  return filled;
}

absl::StatusOr<v1::Result> Call::Compute(engine::Abandoned abandoned) {
  last_progress_ = Clock::time_point::max();
  const absl::MutexLock phase(&phase_);
  RETURN_IF_ERROR(CheckPhase(/*computed=*/false));
  absl::StatusOr<v1::Result> result = RunJob(abandoned);
  closed_ = result.status();
  computed_ = true;
  last_progress_ = Clock::now();
  return result;
}

absl::StatusOr<v1::Result> Call::RunJob(engine::Abandoned abandoned) {
  const absl::MutexLock lock(&cursor_);
  RETURN_IF_ERROR(failed_upload_);
  for (size_t i = 0; i < arrived_bytes_.size(); ++i) {
    RETURN_IF_ERROR(Within(arrived_bytes_[i].CheckComplete(), "input ", i));
  }
  v1::Result result;
  result.set_device(job_->device().id);
  result.set_queue_ms(Milliseconds(admitted_ - arrived_));
  result.set_upload_ms(Milliseconds(Clock::now() - admitted_));
  result.set_lease_seconds(tenant_.store.lease_seconds());
  ASSIGN_OR_RETURN(outputs_, job_->Run(abandoned));
  result.set_compute_ms(job_->compute_ms());
  metrics_.TimePhase(Metrics::Phase::kQueue, result.queue_ms());
  metrics_.TimePhase(Metrics::Phase::kUpload, result.upload_ms());
  metrics_.TimePhase(Metrics::Phase::kCompute, result.compute_ms());
  succeeded_ = Clock::now();

  taken_bytes_.resize(outputs_.size());
  for (int i = 0; i < plan_.outputs_size(); ++i) {
    v1::Tensor& described = *result.add_outputs();
    SetType(outputs_[i].type, described);
    if (!plan_.outputs(i).has_keep()) continue;
    taken_bytes_[i] = outputs_[i].type.bytes();
    *described.mutable_resident() = tenant_.store.Keep(plan_.outputs(i).keep(), outputs_[i]);
  }
  return result;
}

absl::StatusOr<std::optional<OutputChunk>> Call::TakeChunk() {
  const absl::ReaderMutexLock phase(&phase_);
  RETURN_IF_ERROR(CheckPhase(/*computed=*/true));
  OutputChunk chunk{};
  int64_t size = 0;
  {
    const absl::MutexLock lock(&cursor_);
    for (; chunk.tensor < outputs_.size(); ++chunk.tensor) {
      chunk.offset = taken_bytes_[chunk.tensor];
      size = std::min(kChunkBytes, outputs_[chunk.tensor].type.bytes() - chunk.offset);
      if (size > 0) break;
    }
    if (size == 0) return std::nullopt;
    taken_bytes_[chunk.tensor] += size;
  }
  ASSIGN_OR_RETURN(chunk.data,
                   job_->backend().Download(outputs_[chunk.tensor].buffer, chunk.offset, size));
  metrics_.CountOutput(size);
  last_progress_ = Clock::now();
  return chunk;
}

absl::Status Call::CopyOut(uint32_t output, std::span<std::byte> shared) {
  const absl::ReaderMutexLock phase(&phase_);
  RETURN_IF_ERROR(CheckPhase(/*computed=*/true));
  {
    const absl::MutexLock lock(&cursor_);
    if (output >= outputs_.size() || taken_bytes_[output] > 0) {
      return Invalid("output ", output, " is not one that is waiting to be returned");
    }
    RETURN_IF_ERROR(
        Within(outputs_[output].type.CheckBytes(std::ssize(shared)), "output ", output));
    taken_bytes_[output] = std::ssize(shared);
  }
  absl::Status copied =
      job_->backend().Copy(outputs_[output].data(), shared.data(), std::ssize(shared));
  metrics_.CountOutput(std::ssize(shared));
  last_progress_ = Clock::now();
  return copied;
}

void Call::Close(absl::Status reason) {
  const absl::MutexLock phase(&phase_);
  closed_.Update(std::move(reason));
  outputs_.clear();
  job_.reset();
}

absl::Status Call::CheckPhase(bool computed) const {
  RETURN_IF_ERROR(closed_);
  if (computed_ == computed) return absl::OkStatus();
  return Invalid(computed ? "outputs were asked for before `compute`"
                          : "input came after `compute`");
}

}  // namespace riffle::server
