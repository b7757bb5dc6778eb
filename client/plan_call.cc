#include "client/plan_call.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "client/download.h"
#include "client/upload.h"
#include "proto/convert.h"
#include "proto/status.h"

namespace riffle::internal {
namespace {

absl::StatusOr<v1::Ticket> AwaitAdmission(Rpc& stream) {
  v1::RunStreamResponse response;
  RETURN_IF_ERROR(stream.Receive(response));
  if (!response.has_admitted()) return Unexpected("it did not admit or refuse a plan");
  v1::Ticket ticket;
  ticket.set_call_id(response.admitted().call_id());
  return ticket;
}

class PlanCall {
 public:
  PlanCall(Connection& connection, PlanState& plan, const CallOptions& options)
      : connection_(connection), plan_(plan), options_(options) {
    for (const Tensor& input : plan.inputs) record_.bytes_up += std::ssize(input.bytes());
    const int64_t inline_bytes = connection.options().inline_bytes;
    // Shared memory beats a message sooner than chunks do.
    const bool shares = connection.memory().shares();
    streamed_ = record_.bytes_up > (shares ? inline_bytes / 8 : inline_bytes);
    most_inline_output_ = std::max<int64_t>(shares ? inline_bytes : 3 * inline_bytes, 1);
    record_.attempts = 0;
  }

  absl::StatusOr<std::vector<Tensor>> Run() {
    const Clock::time_point start = Clock::now();
    // Progress is reported as often as cancellation is asked about, and on the same thread.
    CallOptions watched = options_;
    watched.cancelled = [this] {
      if (moving_ != nullptr) ReportProgress(*moving_);
      return options_.cancelled && options_.cancelled();
    };
    RETURN_IF_ERROR(
        connection_.Retry(watched, [this](Patience& patience) { return Attempt(patience); }));
    for (int i = 0; i < result_.outputs_size(); ++i) {
      const v1::Tensor& output = result_.outputs(i);
      record_.bytes_down += std::ssize(outputs_[i].bytes());
      if (!output.has_resident()) continue;
      ASSIGN_OR_RETURN(TensorType type, TypeOf(output));
      outputs_[i] = connection_.Hold(std::move(type), ResidenceOf(output.resident()),
                                     result_.lease_seconds());
    }
    if (options_.trace) {
      record_.device = result_.device();
      record_.queue_ms = result_.queue_ms();
      record_.upload_ms = result_.upload_ms();
      record_.compute_ms = result_.compute_ms();
      record_.download_ms = result_.download_ms();
      record_.total_ms = Milliseconds(Clock::now() - start);
      options_.trace(record_);
    }
    return std::move(outputs_);
  }

 private:
  absl::Status Attempt(Patience& patience) {
    ++record_.attempts;
    if (!streamed_) {
      absl::Status status = RunInline(patience);
      // Only the server knows how large the outputs are, and it says so before it does any work.
      streamed_ = absl::IsOutOfRange(status);
      if (!streamed_) return status;
    }
    return RunStreamed(patience);
  }

  absl::Status CheckOutputCount() const {
    if (result_.outputs_size() == plan_.message.outputs_size()) return absl::OkStatus();
    return Unexpected("its result does not have the plan's outputs");
  }

  absl::Status RunInline(Patience& patience) {
    v1::RunRequest request;
    request.set_max_output_bytes(most_inline_output_);
    *request.mutable_plan() = plan_.message;
    for (int i = 0; const Tensor& input : plan_.inputs) {
      v1::Tensor& message = *request.mutable_plan()->mutable_inputs(i++);
      if (!input.bytes().empty()) message.set_data(input.bytes().data(), input.bytes().size());
    }
    v1::RunResponse response;
    RETURN_IF_ERROR(Rpc(connection_.small_channels().Borrow(), MethodName("Run"), patience)
                        .Call(request, response));
    result_.Swap(response.mutable_result());
    RETURN_IF_ERROR(CheckOutputCount());
    outputs_.assign(result_.outputs_size(), {});
    for (int i = 0; i < result_.outputs_size(); ++i) {
      v1::Tensor& output = *result_.mutable_outputs(i);
      if (output.has_resident()) continue;
      ASSIGN_OR_RETURN(TensorType type, TypeOf(output));
      if (type.bytes() != std::ssize(output.data()))
        return Unexpected("an output has the wrong size");
      const auto data = std::make_shared<std::string>(std::move(*output.mutable_data()));
      outputs_[i] = Tensor(std::move(type), std::as_bytes(std::span(*data)), data);
    }
    return absl::OkStatus();
  }

  absl::Status RunStreamed(Patience& patience) {
    // Before the stream, so that it has been cancelled by the time these wait or let memory go.
    Upload upload(connection_, plan_.inputs, patience);
    Download download(connection_);
    Rpc stream(connection_.bulk_channels().Borrow(), MethodName("RunStream"), patience);

    v1::RunStreamRequest request;
    v1::RunStreamResponse response;
    *request.mutable_plan() = plan_.message;
    RETURN_IF_ERROR(stream.Open(request));
    v1::Ticket ticket;
    const bool has_pieces = !upload.exhausted();
    if (has_pieces) {
      ASSIGN_OR_RETURN(ticket, AwaitAdmission(stream));
      RETURN_IF_ERROR(Move(upload, stream, ticket, patience));
    }

    v1::Compute& compute = *request.mutable_compute();
    upload.Stage(compute);
    const bool delivers = connection_.memory().shares();
    if (delivers) compute.set_hold_outputs_over(connection_.options().inline_bytes);
    RETURN_IF_ERROR(delivers ? stream.Offer(request) : stream.SendLast(&request));
    if (!has_pieces) {
      ASSIGN_OR_RETURN(ticket, AwaitAdmission(stream));
      ReportProgress(upload);
    }
    RETURN_IF_ERROR(stream.Receive(response));
    result_.Swap(response.mutable_result());
    RETURN_IF_ERROR(CheckOutputCount());
    upload.Finish();

    const Clock::time_point computed = Clock::now();
    RETURN_IF_ERROR(download.Prepare(result_, *request.mutable_deliver(), patience));
    if (delivers) RETURN_IF_ERROR(stream.SendLast(&request));
    ticket.set_download(true);
    RETURN_IF_ERROR(Move(download, stream, ticket, patience));
    result_.set_download_ms(Milliseconds(Clock::now() - computed));
    ASSIGN_OR_RETURN(outputs_, download.Finish());
    return absl::OkStatus();
  }

  absl::Status Move(Transfer& transfer, Rpc& stream, const v1::Ticket& ticket, Patience& patience) {
    moving_ = &transfer;
    const absl::Cleanup stop_reporting = [this] { moving_ = nullptr; };
    ASSIGN_OR_RETURN(const int lanes, RunLanes(connection_, transfer, stream, ticket, patience));
    record_.connections = std::max(record_.connections, lanes);
    ReportProgress(transfer);
    return absl::OkStatus();
  }

  void ReportProgress(const Transfer& transfer) const {
    if (const Progress progress = transfer.progress();
        options_.progress && progress.bytes_total > 0)
      options_.progress(progress);
  }

  Connection& connection_;
  const PlanState& plan_;
  const CallOptions& options_;
  bool streamed_ = false;
  int64_t most_inline_output_ = 0;
  const Transfer* moving_ = nullptr;
  CallRecord record_;
  v1::Result result_;
  std::vector<Tensor> outputs_;
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunPlan(Connection& connection, PlanState plan,
                                            const CallOptions& options) {
  RETURN_IF_ERROR(connection.Begin());
  std::vector<std::string> unheld = connection.leases().TakeDropped();
  plan.message.mutable_release()->Add(unheld.begin(), unheld.end());
  absl::StatusOr<std::vector<Tensor>> outputs = PlanCall(connection, plan, options).Run();
  if (outputs.ok()) return outputs;
  // The server may not have seen the plan; or it may have kept outputs that nobody will hold.
  for (const v1::Output& output : plan.message.outputs()) {
    if (output.has_keep() && output.keep().name().empty()) unheld.push_back(output.keep().handle());
  }
  connection.leases().ReturnDropped(unheld);
  return outputs;
}

}  // namespace riffle::internal
