#include "server/server.h"

#include <arpa/inet.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/notification.h"
#include "proto/address.h"
#include "proto/status.h"
#include "proto/transport.h"
#include "server/health.h"
#include "server/inline_calls.h"
#include "server/service.h"

namespace riffle::server {
namespace {

// Each stream has a thread. Past this many, gRPC answers RESOURCE_EXHAUSTED.
constexpr int kMaxThreads = 2048;
constexpr int kMaxStreamsOnAConnection = 128;
constexpr int64_t kTransportMemory = 2 * kGiB;
constexpr absl::Duration kHousekeepingPeriod = absl::Milliseconds(200);
constexpr auto kDrainTime = std::chrono::seconds(5);

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

// The host of "HOST:PORT".
absl::StatusOr<std::string> CheckTcpAddress(const std::string& address, bool insecure) {
  ASSIGN_OR_RETURN(std::string host, HostOf(address));
  if (IsLoopback(host)) return host;
  if (!insecure) {
    return Invalid(
        "anyone who can reach ", Quote(address),
        " could use this server and read its named tensors; pass --insecure to allow that");
  }
  spdlog::warn("{} has no encryption or authentication (gRPC {})", Quote(address), grpc::Version());
  return host;
}

void Configure(grpc::ServerBuilder& builder) {
  for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
  // Two servers must not share a port without knowing.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kKeepaliveMs / 2);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsOnAConnection);
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP}) {
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  }
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxThreads).Resize(kTransportMemory));
  // Idle threads stay, so that a call seldom has to start one.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
}

class GrpcServer final : public Server {
 public:
  GrpcServer(std::unique_ptr<engine::Device> device, const Options& options)
      : options_(options),
        engine_(std::move(device), options.cpu_below),
        store_(options.lease),
        segments_(engine_.device()),
        streams_(engine_, store_, segments_),
        service_(engine_, store_, streams_),
        health_(engine_.device()) {}

  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    health_.Stop();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
    inline_calls_->Stop();
    stopping_.Notify();
    housekeeper_.join();
  }

  absl::Status Listen() {
    grpc::ServerBuilder builder;
    Configure(builder);
    builder.RegisterService(&service_);
    builder.RegisterService(&health_);
    inline_calls_.emplace(service_, streams_, builder);
    addresses_ = options_.listen;
    std::vector<int> ports(addresses_.size());
    for (size_t i = 0; i < addresses_.size(); ++i) {
      builder.AddListeningPort(addresses_[i], grpc::InsecureServerCredentials(), &ports[i]);
      if (const auto path = UnixSocketPath(addresses_[i])) {
        RETURN_IF_ERROR(segments_.Listen(*path));
      } else {
        ASSIGN_OR_RETURN(addresses_[i], CheckTcpAddress(addresses_[i], options_.insecure));
      }
    }
    server_ = builder.BuildAndStart();
    for (size_t i = 0; i < addresses_.size(); ++i) {
      if (ports[i] == 0) {
        return Error(absl::StatusCode::kUnavailable, "cannot listen on ", Quote(options_.listen[i]),
                     "; is it in use, or not this machine's?");
      }
      if (!UnixSocketPath(addresses_[i])) addresses_[i] += Text(":", ports[i]);
    }
    if (server_ == nullptr) return absl::InternalError("gRPC did not start");
    inline_calls_->Start();
    segments_.Start();
    housekeeper_ = std::thread(&GrpcServer::KeepHouse, this);
    return absl::OkStatus();
  }

  const std::vector<std::string>& addresses() const override { return addresses_; }
  absl::Status health() override { return engine_.device().health(); }

 private:
  void KeepHouse() {
    while (!stopping_.WaitForNotificationWithTimeout(kHousekeepingPeriod)) {
      store_.ReleaseExpired();
      streams_.CancelStalled(options_.stall_timeout);
      streams_.ForgetTinyCalls();
      engine_.device().Trim();
    }
  }

  const Options options_;
  engine::Engine engine_;
  Store store_;
  Segments segments_;
  Streams streams_;
  Service service_;
  Health health_;
  std::vector<std::string> addresses_;
  std::optional<InlineCalls> inline_calls_;
  std::unique_ptr<grpc::Server> server_;
  absl::Notification stopping_;
  std::thread housekeeper_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<engine::Device>> OpenDevice(const std::string& name,
                                                           const engine::DeviceOptions& options) {
  if (name == "cpu") return engine::OpenCpu(options);
  if (name == "auto") {
    auto gpu = engine::OpenCuda(0, options);
    if (gpu.ok() || absl::IsInvalidArgument(gpu.status())) return gpu;
    spdlog::info("using the CPU, since {}", Text(gpu.status().message()));
    return engine::OpenCpu(options);
  }
  absl::string_view number = name;
  int ordinal = 0;
  if (name == "cuda" ||
      (absl::ConsumePrefix(&number, "cuda:") && absl::SimpleAtoi(number, &ordinal))) {
    return engine::OpenCuda(ordinal, options);
  }
  return Invalid("device is ", Quote(name), "; expected auto, cpu, cuda or cuda:N");
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(std::unique_ptr<engine::Device> device,
                                                      const Options& options) {
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    PrepareProcessForGrpc();
  });
  auto server = std::make_unique<GrpcServer>(std::move(device), options);
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace riffle::server
