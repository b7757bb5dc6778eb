// Every RPC comes in and goes out through here: it is authenticated, counted and, if it fails,
// logged.

#ifndef RIFFLE_SERVER_DOOR_H_
#define RIFFLE_SERVER_DOOR_H_

#include <grpcpp/server_context.h>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/notification.h"
#include "server/metrics.h"
#include "server/tenants.h"

namespace riffle::server {

// Thread-safe.
class Door {
 public:
  using Method = Metrics::Method;

  Door(Tenants& tenants, Metrics& metrics) : tenants_(tenants), metrics_(metrics) {}

  absl::StatusOr<Tenant*> Enter(const grpc::ServerContext& context, Method method);

  // Gives the status the form in which it travels. The tenant is null if the call did not get in.
  grpc::Status Leave(grpc::ServerContext& context, Method method, const Tenant* tenant,
                     const absl::Status& status);

  // Both, around some work.
  grpc::Status Pass(grpc::ServerContext& context, Method method,
                    absl::FunctionRef<absl::Status(Tenant&)> work);

  // From now on new plans are refused, and all that running ones need goes on.
  void CloseToPlans() { closed_.Notify(); }
  const absl::Notification& closed() const { return closed_; }

 private:
  Tenants& tenants_;
  Metrics& metrics_;
  absl::Notification closed_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_DOOR_H_
