// Who may connect, and from where.

#ifndef RIFFLE_SERVER_SECURITY_H_
#define RIFFLE_SERVER_SECURITY_H_

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/server.h"
#include "server/tokens.h"

namespace riffle::server {

// The options, with their files read and checked.
struct Security {
  static absl::StatusOr<Security> Load(const SecurityOptions& options);

  // Refuses a TCP address beyond loopback unless it is protected, or the options allow that.
  absl::Status CheckReach(const std::string& address) const;

  std::shared_ptr<grpc::ServerCredentials> over_tcp;
  std::vector<Token> tokens;
  SecurityOptions options;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_SECURITY_H_
