#include "server/service.h"

#include "proto/status.h"
#include "server/call.h"
#include "server/numbers.h"

namespace riffle::server {
namespace {

// Leaves room in a 4 MiB reply for the outputs' descriptions.
constexpr uint64_t kMaxInlineOutputBytes = 3 * kMiB;
// The most that a byte grows by in a list of numbers: -1 as an int8 takes ten.
constexpr uint64_t kNumberExpansion = 10;

}  // namespace

Service::Service(engine::Engine& engine, Door& door, Metrics& metrics, Streams& streams)
    : engine_(engine), door_(door), metrics_(metrics), streams_(streams) {
  ServeFrames("RunStream", Door::Method::kRunStream, &Streams::RunStream);
  ServeFrames("Join", Door::Method::kJoin, &Streams::Join);
}

// Replaces a generated handler by one that leaves messages unparsed, as generated code does for
// its own streamed methods.
void Service::ServeFrames(const std::string& name, Door::Method method, StreamHandler handler) {
  const auto* service = v1::RunRequest::descriptor()->file()->service(0);
  MarkMethodStreamed(
      service->FindMethodByName(name)->index(),
      new grpc::internal::BidiStreamingHandler<Streams, grpc::ByteBuffer, grpc::ByteBuffer>(
          [this, method, handler](Streams* streams, grpc::ServerContext* context,
                                  FrameStream* stream) {
            return door_.Pass(*context, method, [&](Tenant& tenant) {
              return (streams->*handler)(tenant, *context, *stream);
            });
          },
          &streams_));
}

absl::Status Service::RunInline(Tenant& tenant, v1::RunRequest& request, bool only_if_tiny,
                                engine::Abandoned abandoned, v1::Result& result) {
  uint64_t max_bytes = kMaxInlineOutputBytes / (request.as_numbers() ? kNumberExpansion : 1);
  if (request.max_output_bytes() > 0) max_bytes = std::min(max_bytes, request.max_output_bytes());
  const engine::Terms terms{static_cast<int64_t>(max_bytes), only_if_tiny};
  ASSIGN_OR_RETURN(
      const std::shared_ptr<Call> call,
      Call::Admit(engine_, metrics_, tenant, *request.mutable_plan(), terms, abandoned));
  if (only_if_tiny) streams_.NoteTinyCall();
  ASSIGN_OR_RETURN(result, call->Compute(abandoned));

  const Clock::time_point computed = Clock::now();
  for (;;) {
    ASSIGN_OR_RETURN(const std::optional<OutputChunk> chunk, call->TakeChunk());
    if (!chunk) break;
    const ByteSpan bytes = chunk->data.bytes;
    result.mutable_outputs(static_cast<int>(chunk->tensor))
        ->mutable_data()
        ->append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  result.set_download_ms(Milliseconds(Clock::now() - computed));
  for (v1::Tensor& output : *result.mutable_outputs()) {
    if (request.as_numbers() && !output.has_resident()) {
      UnpackNumbers(static_cast<Dtype>(output.dtype()), output);
    }
  }
  return absl::OkStatus();
}

grpc::Status Service::Release(grpc::ServerContext* context, const v1::ReleaseRequest* request,
                              v1::ReleaseResponse* response) {
  return door_.Pass(*context, Door::Method::kRelease, [&](Tenant& tenant) {
    uint32_t released = 0;
    for (const v1::Resident& tensor : request->tensors())
      released += tenant.store.Release(tensor) ? 1 : 0;
    response->set_released(released);
    return absl::OkStatus();
  });
}

grpc::Status Service::Renew(grpc::ServerContext* context, const v1::RenewRequest* request,
                            v1::RenewResponse* response) {
  return door_.Pass(*context, Door::Method::kRenew, [&](Tenant& tenant) {
    for (const std::string& handle : request->handles()) tenant.store.Renew(handle);
    response->set_lease_seconds(tenant.store.lease_seconds());
    return absl::OkStatus();
  });
}

grpc::Status Service::List(grpc::ServerContext* context, const v1::ListRequest* request,
                           v1::ListResponse* response) {
  return door_.Pass(*context, Door::Method::kList, [&](Tenant& tenant) -> absl::Status {
    ASSIGN_OR_RETURN(*response, tenant.store.List(request->name()));
    return absl::OkStatus();
  });
}

grpc::Status Service::Info(grpc::ServerContext* context, const v1::InfoRequest* /*request*/,
                           v1::InfoResponse* response) {
  return door_.Pass(*context, Door::Method::kInfo, [&](Tenant& tenant) {
    const engine::Budget::Usage usage = tenant.quota ? tenant.quota->usage() : engine_.usage();
    response->set_version(RIFFLE_VERSION);
    response->set_instance_id(tenant.store.instance_id());
    response->set_device(engine_.device().info().id);
    response->set_device_name(engine_.device().info().name);
    response->set_memory_limit(usage.limit);
    response->set_memory_used(usage.used);
    response->set_memory_resident(usage.resident);
    response->set_resident_tensors(tenant.store.size());
    response->set_lease_seconds(tenant.store.lease_seconds());
    return absl::OkStatus();
  });
}

}  // namespace riffle::server
