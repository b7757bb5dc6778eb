// RiffleService: the unary RPCs, and the way in to the streaming ones.

#ifndef RIFFLE_SERVER_SERVICE_H_
#define RIFFLE_SERVER_SERVICE_H_

#include "engine/engine.h"
#include "riffle/v1/service.grpc.pb.h"
#include "server/door.h"
#include "server/streams.h"

namespace riffle::server {

class Service final : public v1::RiffleService::WithAsyncMethod_Run<v1::RiffleService::Service> {
 public:
  Service(engine::Engine& engine, Door& door, Metrics& metrics, Streams& streams);

  // The work of `Run`, which InlineCalls receives and answers. `only_if_tiny` is as in
  // engine::Terms.
  absl::Status RunInline(Tenant& tenant, v1::RunRequest& request, bool only_if_tiny,
                         engine::Abandoned abandoned, v1::Result& result);

  grpc::Status Release(grpc::ServerContext* context, const v1::ReleaseRequest* request,
                       v1::ReleaseResponse* response) override;
  grpc::Status Renew(grpc::ServerContext* context, const v1::RenewRequest* request,
                     v1::RenewResponse* response) override;
  grpc::Status List(grpc::ServerContext* context, const v1::ListRequest* request,
                    v1::ListResponse* response) override;
  grpc::Status Info(grpc::ServerContext* context, const v1::InfoRequest* request,
                    v1::InfoResponse* response) override;

 private:
  using StreamHandler = absl::Status (Streams::*)(Tenant&, grpc::ServerContext&, FrameStream&);

  void ServeFrames(const std::string& name, Door::Method method, StreamHandler handler);

  engine::Engine& engine_;
  Door& door_;
  Metrics& metrics_;
  Streams& streams_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_SERVICE_H_
