// A whole server, for main and for tests.

#ifndef RIFFLE_SERVER_SERVER_H_
#define RIFFLE_SERVER_SERVER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/device.h"
#include "proto/bytes.h"

namespace riffle::server {

struct SecurityOptions {
  // Files' paths. TLS covers every TCP address, and tokens Unix sockets too.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens_file;
  // Allows addresses that other machines can reach, without those.
  bool insecure = false;
};

struct Options {
  // "HOST:PORT" or "unix:PATH". Port 0 picks a free one.
  std::vector<std::string> listen;
  std::string metrics_listen;
  SecurityOptions security;
  int64_t cpu_below = 128 * kKiB;
  absl::Duration lease = absl::Seconds(60);
  absl::Duration stall_timeout = absl::Seconds(30);
  absl::Duration drain_timeout = absl::Seconds(25);
};

// "cpu", "cuda", "cuda:N", or "auto" for the first GPU if it works and otherwise the CPU.
absl::StatusOr<std::unique_ptr<engine::Device>> OpenDevice(const std::string& name,
                                                           const engine::DeviceOptions& options);

class Server {
 public:
  // It is serving when this returns.
  static absl::StatusOr<std::unique_ptr<Server>> Start(std::unique_ptr<engine::Device> device,
                                                       const Options& options);

  // Refuses new plans, and gives those that it has accepted `drain_timeout` to finish.
  virtual ~Server() = default;

  // With the ports that were picked.
  virtual const std::vector<std::string>& addresses() const = 0;
  virtual const std::string& metrics_address() const = 0;

  // Not OK once the device has failed for good.
  virtual absl::Status health() = 0;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_SERVER_H_
