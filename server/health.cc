#include "server/health.h"

#include "riffle/v1/service.grpc.pb.h"

namespace riffle::server {

Health::Response::ServingStatus Health::StatusOf(const Request& request) const {
  if (!request.service().empty() && request.service() != v1::RiffleService::service_full_name()) {
    return Response::SERVICE_UNKNOWN;
  }
  return is_serving() ? Response::SERVING : Response::NOT_SERVING;
}

grpc::Status Health::Check(grpc::ServerContext* /*context*/, const Request* request,
                           Response* response) {
  response->set_status(StatusOf(*request));
  if (response->status() != Response::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::StatusCode::NOT_FOUND, "this server has no such service"};
}

grpc::Status Health::Watch(grpc::ServerContext* context, const Request* request,
                           grpc::ServerWriter<Response>* writer) {
  Response response;
  for (bool stopped = false; !context->IsCancelled();
       stopped = stopped_.WaitForNotificationWithTimeout(absl::Milliseconds(200))) {
    if (const auto status = StatusOf(*request); status != response.status()) {
      response.set_status(status);
      writer->Write(response);
    }
    if (stopped) break;
  }
  return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
}

}  // namespace riffle::server
