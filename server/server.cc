#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <malloc.h>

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
#include "server/log.h"
#include "server/security.h"
#include "server/service.h"

namespace riffle::server {
namespace {

// Each stream has a thread. Past this many, gRPC answers RESOURCE_EXHAUSTED.
constexpr int kMaxThreads = 2048;
constexpr int kMaxStreamsOnAConnection = 128;
constexpr int64_t kTransportMemory = 2 * kGiB;
constexpr absl::Duration kHousekeepingPeriod = absl::Milliseconds(200);
constexpr int kPeriodsBetweenTrims = 50;
constexpr int kMaxConnections = 16384;
constexpr int kIdleConnectionMs = 600'000;
// For the last replies to leave. gRPC would wait longer for an idle client to see the goodbye.
constexpr auto kLastRepliesTime = std::chrono::seconds(1);

void Configure(grpc::ServerBuilder& builder) {
  for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
  // Two servers must not share a port without knowing.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kKeepaliveMs / 2);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsOnAConnection);
  // By its name, which gRPC before 1.61 ignores.
  builder.AddChannelArgument("grpc.max_allowed_incoming_connections", kMaxConnections);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 2 * kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleConnectionMs);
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
  GrpcServer(std::unique_ptr<engine::Device> device, const Options& options, Security security)
      : options_(options),
        security_(std::move(security)),
        engine_(std::move(device), options.cpu_below),
        tenants_(security_.tokens, !options.security.tls_client_ca.empty(), engine_.usage().limit,
                 options.lease),
        door_(tenants_, metrics_),
        health_(engine_.device(), door_.closed()),
        segments_(engine_.device()),
        streams_(engine_, metrics_, segments_),
        service_(engine_, door_, metrics_, streams_) {}

  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;

  ~GrpcServer() override {
    if (server_ == nullptr) return;
    Drain();
    server_->Shutdown(std::chrono::system_clock::now() + kLastRepliesTime);
    inline_calls_->Stop();
    stopping_.Notify();
    housekeeper_.join();
  }

  absl::Status Listen() {
    if (!options_.metrics_listen.empty()) RETURN_IF_ERROR(ServeMetrics());
    grpc::ServerBuilder builder;
    Configure(builder);
    builder.RegisterService(&service_);
    builder.RegisterService(&health_);
    inline_calls_.emplace(service_, door_, streams_, builder);
    addresses_ = options_.listen;
    std::vector<int> ports(addresses_.size());
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const std::optional<std::string> path = UnixSocketPath(addresses_[i]);
      builder.AddListeningPort(
          addresses_[i], path ? grpc::InsecureServerCredentials() : security_.over_tcp, &ports[i]);
      if (path) {
        RETURN_IF_ERROR(segments_.Listen(*path));
      } else {
        RETURN_IF_ERROR(security_.CheckReach(addresses_[i]));
        ASSIGN_OR_RETURN(addresses_[i], HostOf(addresses_[i]));
      }
    }
    server_ = builder.BuildAndStart();
    for (size_t i = 0; i < addresses_.size(); ++i) {
      if (ports[i] == 0) {
        return Error(absl::StatusCode::kUnavailable, "cannot listen on ", Quote(options_.listen[i]),
                     "; is it in use, or not this machine's?",
                     options_.security.tls_key.empty()
                         ? ""
                         : " Or is the key encrypted, or not the certificate's?");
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
  const std::string& metrics_address() const override { return metrics_address_; }
  absl::Status health() override { return engine_.device().health(); }

 private:
  absl::Status ServeMetrics() {
    RETURN_IF_ERROR(security_.CheckReach(options_.metrics_listen));
    ASSIGN_OR_RETURN(const int port, metrics_.Listen(options_.metrics_listen, [this] {
      return Metrics::State{health_.is_serving(), engine_.usage()};
    }));
    metrics_address_ = Text(*HostOf(options_.metrics_listen), ":", port);
    return absl::OkStatus();
  }

  void Drain() {
    door_.CloseToPlans();
    const Clock::time_point end = Clock::now() + absl::ToChronoMilliseconds(options_.drain_timeout);
    while (streams_.any_open() || inline_calls_->any_open()) {
      if (Clock::now() > end)
        return Log(spdlog::level::warn, "cancelling the calls that outlasted --drain-timeout");
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void KeepHouse() {
    for (int64_t period = 1; !stopping_.WaitForNotificationWithTimeout(kHousekeepingPeriod);
         ++period) {
      tenants_.ReleaseExpired();
      streams_.CancelStalled(options_.stall_timeout);
      streams_.ForgetTinyCalls();
      engine_.device().Trim();
      // Or malloc would keep all the buffers that gRPC ever had at once.
      if (period % kPeriodsBetweenTrims == 0) malloc_trim(0);
    }
  }

  const Options options_;
  const Security security_;
  engine::Engine engine_;
  Tenants tenants_;
  Door door_;
  Health health_;
  Metrics metrics_;  // After all that a scrape reads.
  Segments segments_;
  Streams streams_;
  Service service_;
  std::vector<std::string> addresses_;
  std::string metrics_address_;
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
    Log(spdlog::level::info, "using the CPU", {{"reason", Text(gpu.status().message())}});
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
  ASSIGN_OR_RETURN(Security security, Security::Load(options.security));
  auto server = std::make_unique<GrpcServer>(std::move(device), options, std::move(security));
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace riffle::server
