#include "proto/address.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include "absl/strings/numbers.h"
#include "proto/status.h"

namespace riffle {

absl::StatusOr<std::string> HostOf(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 || address.starts_with("http://") ||
      address.starts_with("https://") || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port > UINT16_MAX) {
    return Invalid("the address ", Quote(address), " is neither HOST:PORT nor unix:PATH");
  }
  return address.substr(0, colon);
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

std::optional<std::string> UnixSocketPath(std::string_view address) {
  for (const std::string_view scheme : {"unix://", "unix:"}) {
    if (address.starts_with(scheme)) return std::string(address.substr(scheme.size()));
  }
  return std::nullopt;
}

absl::StatusOr<sockaddr_un> UnixSocketAddress(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return Invalid("the socket path ", Quote(path), " must have 1 to ", sizeof address.sun_path - 1,
                   " bytes");
  }
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace riffle
