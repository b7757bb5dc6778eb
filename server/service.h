// RiffleService: the unary RPCs, and the way in to the streaming ones.

#ifndef RIFFLE_SERVER_SERVICE_H_
#define RIFFLE_SERVER_SERVICE_H_

#include "engine/engine.h"
#include "riffle/v1/service.grpc.pb.h"
#include "server/store.h"
#include "server/streams.h"

namespace riffle::server {

class Service final : public v1::RiffleService::Service {
 public:
  Service(engine::Engine& engine, Store& store, Streams& streams);

  grpc::Status Run(grpc::ServerContext* context, const v1::RunRequest* request,
                   v1::RunResponse* response) override;
  grpc::Status Release(grpc::ServerContext* context, const v1::ReleaseRequest* request,
                       v1::ReleaseResponse* response) override;
  grpc::Status Renew(grpc::ServerContext* context, const v1::RenewRequest* request,
                     v1::RenewResponse* response) override;
  grpc::Status List(grpc::ServerContext* context, const v1::ListRequest* request,
                    v1::ListResponse* response) override;
  grpc::Status Info(grpc::ServerContext* context, const v1::InfoRequest* request,
                    v1::InfoResponse* response) override;

 private:
  using StreamHandler = absl::Status (Streams::*)(grpc::ServerContext&, FrameStream&);

  void ServeFrames(const std::string& method, StreamHandler handler);
  absl::Status RunInline(grpc::ServerContext& context, const v1::RunRequest& request,
                         v1::Result& result);

  engine::Engine& engine_;
  Store& store_;
  Streams& streams_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_SERVICE_H_
