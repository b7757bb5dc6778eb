#include "server/door.h"

#include <spdlog/spdlog.h>

#include "proto/status.h"
#include "server/log.h"

namespace riffle::server {

absl::StatusOr<Tenant*> Door::Enter(const grpc::ServerContext& context, Method method) {
  if (closed_.HasBeenNotified() && (method == Method::kRun || method == Method::kRunStream))
    return absl::UnavailableError("the server is stopping");
  return tenants_.Identify(context);
}

grpc::Status Door::Leave(grpc::ServerContext& context, Method method, const Tenant* tenant,
                         const absl::Status& status) {
  metrics_.CountCall(method, status.code());
  if (status.ok()) return grpc::Status::OK;
  const bool ours = tenant != nullptr && (absl::IsInternal(status) || absl::IsUnavailable(status));
  if (const auto level = ours ? spdlog::level::err : spdlog::level::debug;
      spdlog::should_log(level)) {
    Log(level, "a call failed",
        {{"code", absl::StatusCodeToString(status.code())},
         {"tenant", tenant == nullptr ? "" : tenant->name},
         {"peer", context.peer()},
         {"error", Text(status.message())}});
  }
  if (IsPermanent(status)) context.AddTrailingMetadata(kPermanent, "1");
  return {static_cast<grpc::StatusCode>(status.code()), Text(status.message())};
}

grpc::Status Door::Pass(grpc::ServerContext& context, Method method,
                        absl::FunctionRef<absl::Status(Tenant&)> work) {
  const absl::StatusOr<Tenant*> tenant = Enter(context, method);
  return Leave(context, method, tenant.value_or(nullptr),
               tenant.ok() ? work(**tenant) : tenant.status());
}

}  // namespace riffle::server
