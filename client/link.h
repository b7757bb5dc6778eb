// How a client reaches a server, and proves who it is.

#ifndef RIFFLE_CLIENT_LINK_H_
#define RIFFLE_CLIENT_LINK_H_

#include <grpcpp/channel.h>

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "riffle/options.h"

namespace riffle::internal {

// One connection, and the header that each call on it carries, if any.
struct Link {
  std::shared_ptr<grpc::Channel> channel;
  std::string authorization;
};

// Making one does not start gRPC.
struct Route {
  // What the options leave out comes from the environment.
  static absl::StatusOr<Route> To(const std::string& address, const Credentials& credentials);

  Link Open() const;

  struct Tls {
    std::string authorities;  // The system's, if empty.
    std::string key;
    std::string certificate;
  };

  std::string address;
  std::string token;
  std::optional<Tls> tls;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_LINK_H_
