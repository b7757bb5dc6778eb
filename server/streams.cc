#include "server/streams.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "proto/convert.h"
#include "proto/frame.h"
#include "proto/host_memory.h"
#include "proto/status.h"
#include "server/log.h"

namespace riffle::server {
namespace {

absl::Status Expected(std::string_view message) {
  return Invalid("the stream ended, or sent another message, where `", message, "` was due");
}

bool IsOnThisHost(const std::string& peer) {
  return peer.starts_with("unix:") || peer.starts_with("ipv4:127.") ||
         peer.starts_with("ipv6:%5B::1%5D");
}

bool HoldsOutputs(const v1::Compute& compute, const v1::Result& result) {
  const auto is_large = [&](const v1::Tensor& output) {
    return !output.has_resident() &&
           std::cmp_greater(TypeOf(output)->bytes(), compute.hold_outputs_over());
  };
  return compute.has_hold_outputs_over() && std::ranges::any_of(result.outputs(), is_large);
}

absl::Status ClientGone() { return absl::CancelledError("the client went away"); }

}  // namespace

// One stream: a call's own, or one that joined it.
class Streams::Lane {
 public:
  Lane(Streams& streams, grpc::ServerContext& context, FrameStream& stream)
      : streams_(streams),
        context_(context),
        stream_(stream),
        cores_(IsOnThisHost(context.peer()) ? 2 : 1) {
    const absl::MutexLock lock(&streams_.mutex_);
    streams_.lanes_.insert(this);
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() {
    const absl::MutexLock lock(&streams_.mutex_);
    streams_.lanes_.erase(this);
  }

  const std::shared_ptr<Call>& call() const { return call_; }
  bool abandoned() const { return context_.IsCancelled(); }

  // What it keeps busy: its own thread and, if the client is on this host, the client's.
  int cores() const { return cores_; }

  // Needs the streams' mutex.
  void Serve(std::shared_ptr<Call> call) { call_ = std::move(call); }

  // At the end of the stream, the message is left empty.
  absl::Status Receive(google::protobuf::Message& message) {
    grpc::ByteBuffer frame;
    message.Clear();
    return Read(frame) ? DecodeMessage(frame, message) : absl::OkStatus();
  }

  absl::Status Send(const google::protobuf::Message& message) {
    return Write(EncodeMessage(message));
  }

  // Takes chunks until another message comes, which is left in `request`, or the stream ends.
  template <class Response, class Request>
  absl::Status ReceiveInputs(Request& request) {
    Response copied;
    copied.mutable_copied();
    for (grpc::ByteBuffer frame; request.Clear(), Read(frame);) {
      ASSIGN_OR_RETURN(const std::optional<ChunkView> chunk, DecodeFrame(frame, request));
      if (chunk) {
        RETURN_IF_ERROR(call_->Upload(chunk->tensor, chunk->offset, chunk->size, chunk->pieces));
        continue;
      }
      if (!request.has_shared_chunk()) break;
      RETURN_IF_ERROR(CopyIn(request.shared_chunk()));
      RETURN_IF_ERROR(Send(copied));
    }
    return absl::OkStatus();
  }

  absl::Status CopyIn(const v1::SharedChunk& shared) {
    ASSIGN_OR_RETURN(const SharedRange range, streams_.segments_.Resolve(shared));
    return call_->CopyIn(shared.tensor(), shared.offset(), range.bytes);
  }

  absl::Status SendOutputs() {
    for (;;) {
      ASSIGN_OR_RETURN(std::optional<OutputChunk> chunk, call_->TakeChunk());
      if (!chunk) return absl::OkStatus();
      RETURN_IF_ERROR(Write(EncodeChunk(chunk->tensor, chunk->offset, std::move(chunk->data))));
    }
  }

  // Cancels the stream if neither it nor its call has moved since `time`, and says whether it did.
  // Needs the streams' mutex.
  bool CancelIfIdleSince(Clock::time_point time) {
    if (waiting_since_.load() > time || (call_ != nullptr && call_->last_progress() > time))
      return false;
    Log(spdlog::level::warn, "cancelled a stalled transfer", {{"peer", context_.peer()}});
    waiting_since_ = kNotWaiting;
    context_.TryCancel();
    return true;
  }

 private:
  static constexpr Clock::time_point kNotWaiting = Clock::time_point::max();

  bool WaitFor(absl::FunctionRef<bool()> client) {
    waiting_since_ = Clock::now();
    const bool done = client();
    waiting_since_ = kNotWaiting;
    return done;
  }

  bool Read(grpc::ByteBuffer& frame) {
    return WaitFor([&] { return stream_.Read(&frame); });
  }

  absl::Status Write(const grpc::ByteBuffer& frame) {
    return WaitFor([&] { return stream_.Write(frame); }) ? absl::OkStatus() : ClientGone();
  }

  Streams& streams_;
  grpc::ServerContext& context_;
  FrameStream& stream_;
  const int cores_;
  std::shared_ptr<Call> call_;
  std::atomic<Clock::time_point> waiting_since_ = kNotWaiting;
};

absl::Status Streams::RunStream(Tenant& tenant, grpc::ServerContext& context, FrameStream& stream) {
  Lane lane(*this, context, stream);
  v1::RunStreamRequest request;
  RETURN_IF_ERROR(lane.Receive(request));
  if (!request.has_plan()) return Expected("plan");
  ASSIGN_OR_RETURN(const std::shared_ptr<Call> call,
                   Call::Admit(engine_, metrics_, tenant, *request.mutable_plan(), {},
                               [&] { return lane.abandoned(); }));
  const std::string id = RandomHex(16);
  {
    const absl::MutexLock lock(&mutex_);
    calls_[id] = call;
    lane.Serve(call);
  }
  const absl::Status status = Carry(lane, id);
  // After a success, joined lanes may still be sending their last chunks.
  if (!status.ok()) call->Close(status);
  const absl::MutexLock lock(&mutex_);
  calls_.erase(id);
  return status;
}

absl::Status Streams::Carry(Lane& lane, const std::string& call_id) {
  Call& call = *lane.call();
  v1::RunStreamRequest request;
  v1::RunStreamResponse response;
  response.mutable_admitted()->set_call_id(call_id);
  RETURN_IF_ERROR(lane.Send(response));

  RETURN_IF_ERROR(lane.ReceiveInputs<v1::RunStreamResponse>(request));
  if (!request.has_compute()) return Expected("compute");
  for (const v1::SharedChunk& input : request.compute().inputs())
    RETURN_IF_ERROR(lane.CopyIn(input));
  ASSIGN_OR_RETURN(*response.mutable_result(), call.Compute([&] { return lane.abandoned(); }));
  RETURN_IF_ERROR(lane.Send(response));

  if (HoldsOutputs(request.compute(), response.result())) {
    RETURN_IF_ERROR(lane.Receive(request));
    if (!request.has_deliver()) return Expected("deliver");
    for (const v1::SharedChunk& output : request.deliver().outputs()) {
      if (output.offset() != 0) return Invalid("an output is delivered whole, from offset 0");
      ASSIGN_OR_RETURN(const SharedRange range, segments_.Resolve(output));
      RETURN_IF_ERROR(call.CopyOut(output.tensor(), range.bytes));
    }
  }
  return lane.SendOutputs();
}

absl::Status Streams::Join(Tenant& tenant, grpc::ServerContext& context, FrameStream& stream) {
  Lane lane(*this, context, stream);
  v1::JoinRequest request;
  RETURN_IF_ERROR(lane.Receive(request));
  if (!request.has_ticket()) return Expected("ticket");
  RETURN_IF_ERROR(AdmitJoin(tenant, lane, request.ticket().call_id()));
  v1::JoinResponse joined;
  joined.mutable_joined();
  RETURN_IF_ERROR(lane.Send(joined));

  if (request.ticket().download()) return lane.SendOutputs();
  RETURN_IF_ERROR(lane.ReceiveInputs<v1::JoinResponse>(request));
  return request.has_ticket() ? Expected("chunk") : absl::OkStatus();
}

absl::Status Streams::AdmitJoin(const Tenant& tenant, Lane& lane, const std::string& call_id) {
  constexpr int kSteadyTinyCalls = 50;
  const absl::MutexLock lock(&mutex_);
  const auto found = calls_.find(call_id);
  if (found == calls_.end() || &found->second->tenant() != &tenant)
    return absl::NotFoundError("this server has no such call");
  int cores = lane.cores();
  for (const Lane* other : lanes_) cores += other->call() == nullptr ? 0 : other->cores();
  if (tiny_calls_ + earlier_tiny_calls_ >= kSteadyTinyCalls && cores > UsableCores() / 2) {
    return absl::ResourceExhaustedError("the server is keeping its cores for small calls");
  }
  lane.Serve(found->second);
  return absl::OkStatus();
}

bool Streams::any_open() const {
  const absl::MutexLock lock(&mutex_);
  return !lanes_.empty();
}

void Streams::CancelStalled(absl::Duration patience) {
  const Clock::time_point time = Clock::now() - absl::ToChronoMilliseconds(patience);
  std::vector<std::shared_ptr<Call>> stalled;
  {
    const absl::MutexLock lock(&mutex_);
    for (Lane* lane : lanes_) {
      if (lane->CancelIfIdleSince(time) && lane->call() != nullptr) stalled.push_back(lane->call());
    }
  }
  // A write to a frozen client may outlast the cancellation, so the memory is freed from here.
  for (const auto& call : stalled) call->Close(absl::DeadlineExceededError("the transfer stalled"));
}

}  // namespace riffle::server
