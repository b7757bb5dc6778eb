#include "client/rpc.h"

#include <grpcpp/generic/generic_stub.h>

#include "proto/frame.h"
#include "proto/status.h"
#include "proto/thread_pool.h"

namespace riffle::internal {
namespace {

gpr_timespec In(Clock::duration wait) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(std::chrono::nanoseconds(wait).count(), GPR_TIMESPAN));
}

// What gRPC makes of a stream that ends with no status, as when a proxy loses its server.
bool WasCutShort(const grpc::Status& status) {
  return status.error_code() == grpc::StatusCode::UNKNOWN ||
         (status.error_code() == grpc::StatusCode::INTERNAL &&
          status.error_message().contains("RST_STREAM"));
}

}  // namespace

// All that a pending operation refers to.
struct Rpc::State {
  State(Channel channel, std::string method)
      : link(std::move(channel)), stub(link->channel), method(std::move(method)) {
    if (!link->authorization.empty()) context.AddMetadata("authorization", link->authorization);
  }

  Channel link;
  grpc::GenericStub stub;
  std::string method;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer received;
  grpc::Status status;
};

absl::Status Unexpected(std::string_view what) {
  return Error(absl::StatusCode::kInternal, "the server broke the protocol: ", what);
}

Rpc::Rpc(Channel channel, std::string method, Patience& patience)
    : patience_(patience), state_(std::make_shared<State>(std::move(channel), std::move(method))) {
  if (patience.deadline()) state_->context.set_deadline(In(*patience.deadline() - Clock::now()));
}

Rpc::~Rpc() {
  if (!finished_) state_->context.TryCancel();
  if (!pending_) return;
  ThreadPool::Shared().Run([state = std::move(state_)] {
    void* tag = nullptr;
    bool succeeded = false;
    state->queue.Next(&tag, &succeeded);
  });
}

absl::StatusOr<bool> Rpc::Await() {
  pending_ = true;
  void* tag = nullptr;
  bool succeeded = false;
  do {
    RETURN_IF_ERROR(patience_.Check());
  } while (state_->queue.AsyncNext(&tag, &succeeded, In(patience_.NextWait())) ==
           grpc::CompletionQueue::TIMEOUT);
  pending_ = false;
  return succeeded;
}

absl::Status Rpc::FinalStatus() {
  RETURN_IF_ERROR(Await().status());
  finished_ = true;
  const grpc::Status& status = state_->status;
  if (WasCutShort(status))
    return Error(absl::StatusCode::kUnavailable,
                 "the call was cut short: ", status.error_message());
  switch (status.error_code()) {
    case grpc::StatusCode::OK:
      return absl::OkStatus();
    case grpc::StatusCode::CANCELLED:  // Not by this client, which would not have waited to hear.
      return absl::UnavailableError(
          "the server ended the call: it stalled, or the server is stopping");
    case grpc::StatusCode::DEADLINE_EXCEEDED:
      return TimedOut();
    default:
      const absl::Status error(static_cast<absl::StatusCode>(status.error_code()),
                               status.error_message());
      return state_->context.GetServerTrailingMetadata().contains(kPermanent) ? Permanent(error)
                                                                              : error;
  }
}

absl::Status Rpc::Call(const google::protobuf::Message& request,
                       google::protobuf::Message& response) {
  State& state = *state_;
  state.unary = state.stub.PrepareUnaryCall(&state.context, state.method, EncodeMessage(request),
                                            &state.queue);
  state.unary->StartCall();
  state.unary->Finish(&state.received, &state.status, &state);
  RETURN_IF_ERROR(FinalStatus());
  return DecodeMessage(state.received, response);
}

absl::Status Rpc::Open(const google::protobuf::Message& first_message) {
  State& state = *state_;
  // The headers leave with the first message, and starting the call completes no operation.
  state.context.set_initial_metadata_corked(true);
  state.stream = state.stub.PrepareCall(&state.context, state.method, &state.queue);
  state.stream->StartCall(&state);
  return Send(first_message);
}

absl::Status Rpc::Finish() {
  state_->stream->Finish(&state_->status, state_.get());
  return FinalStatus();
}

absl::Status Rpc::AwaitWrite() {
  ASSIGN_OR_RETURN(const bool written, Await());
  if (written) return absl::OkStatus();
  // The call's status comes only after every message that the server sent.
  for (;;) {
    ASSIGN_OR_RETURN(const std::optional<grpc::ByteBuffer> unwanted, Read());
    if (!unwanted) return Unexpected("it ended a call that was still sending");
  }
}

absl::Status Rpc::Write(const grpc::ByteBuffer& frame) {
  state_->stream->Write(frame, state_.get());
  return AwaitWrite();
}

absl::Status Rpc::Send(const google::protobuf::Message& message) {
  return Write(EncodeMessage(message));
}

absl::Status Rpc::Offer(const google::protobuf::Message& message) {
  state_->stream->Write(EncodeMessage(message), state_.get());
  return Await().status();
}

absl::Status Rpc::SendLast(const google::protobuf::Message* message) {
  if (message != nullptr) {
    state_->stream->WriteLast(EncodeMessage(*message), {}, state_.get());
  } else {
    state_->stream->WritesDone(state_.get());
  }
  return Await().status();
}

absl::StatusOr<std::optional<grpc::ByteBuffer>> Rpc::Read() {
  state_->stream->Read(&state_->received, state_.get());
  ASSIGN_OR_RETURN(const bool received, Await());
  std::optional<grpc::ByteBuffer> frame;
  if (received) {
    frame.emplace().Swap(&state_->received);
  } else {
    RETURN_IF_ERROR(Finish());
  }
  return frame;
}

absl::Status Rpc::Receive(google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(std::optional<grpc::ByteBuffer> frame, Read());
  return frame ? DecodeMessage(*frame, message) : Unexpected("it ended a call early");
}

}  // namespace riffle::internal
