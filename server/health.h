// The standard health service. gRPC's own would start a thread for every two cores, all of them
// asleep in the poller, which is what `InlineCalls` is there to avoid.

#ifndef RIFFLE_SERVER_HEALTH_H_
#define RIFFLE_SERVER_HEALTH_H_

#include "absl/synchronization/notification.h"
#include "engine/device.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace riffle::server {

class Health final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // Once `stopped`, it says NOT_SERVING, and watches end.
  Health(const engine::Device& device, const absl::Notification& stopped)
      : device_(device), stopped_(stopped) {}

  bool is_serving() const { return device_.health().ok() && !stopped_.HasBeenNotified(); }

  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* response) override;
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override;

 private:
  Response::ServingStatus StatusOf(const Request& request) const;

  const engine::Device& device_;
  const absl::Notification& stopped_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_HEALTH_H_
