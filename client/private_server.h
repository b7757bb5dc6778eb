// A riffle-server that belongs to this process.

#ifndef RIFFLE_CLIENT_PRIVATE_SERVER_H_
#define RIFFLE_CLIENT_PRIVATE_SERVER_H_

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "riffle/options.h"

namespace riffle::internal {

// It listens in a folder that only this user can enter, and ends when this object or this process
// does, however that happens.
class PrivateServer {
 public:
  // Returns once it is ready. Uses no gRPC, so the process can still fork.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(const StartOptions& options);

  explicit PrivateServer(std::filesystem::path folder) : folder_(std::move(folder)) {}
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer();

  std::string address() const { return "unix:" + (folder_ / "socket").string(); }

 private:
  absl::Status Spawn(const StartOptions& options, int output, int log);

  const std::filesystem::path folder_;
  const pid_t owner_ = getpid();
  pid_t server_ = 0;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PRIVATE_SERVER_H_
