// A server's address is "HOST:PORT" or "unix:PATH".

#ifndef RIFFLE_PROTO_ADDRESS_H_
#define RIFFLE_PROTO_ADDRESS_H_

#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace riffle {

// Fails unless the address has a host and a port.
absl::StatusOr<std::string> HostOf(const std::string& address);

bool IsLoopback(const std::string& host);

// The file that a "unix:" address names; nothing for any other address.
std::optional<std::string> UnixSocketPath(std::string_view address);

absl::StatusOr<sockaddr_un> UnixSocketAddress(const std::string& path);

}  // namespace riffle

#endif  // RIFFLE_PROTO_ADDRESS_H_
