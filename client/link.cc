#include "client/link.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "proto/address.h"
#include "proto/posix.h"
#include "proto/status.h"
#include "proto/transport.h"

namespace riffle::internal {
namespace {

std::string OrEnvironment(const std::optional<std::string>& given, const char* variable) {
  const char* value = std::getenv(variable);
  return given.value_or(value == nullptr ? "" : value);
}

absl::StatusOr<Route::Tls> ReadTls(const Credentials& credentials) {
  Route::Tls tls;
  if (const std::string path = OrEnvironment(credentials.ca_file, "RIFFLE_CA_FILE");
      !path.empty()) {
    ASSIGN_OR_RETURN(tls.authorities, ReadPem(path, "CERTIFICATE"));
  }
  const std::string certificate = OrEnvironment(credentials.cert_file, "RIFFLE_CERT_FILE");
  const std::string key = OrEnvironment(credentials.key_file, "RIFFLE_KEY_FILE");
  if (certificate.empty() && key.empty()) return tls;
  if (certificate.empty() || key.empty())
    return Invalid("give both cert_file and key_file, or neither");
  ASSIGN_OR_RETURN(tls.certificate, ReadPem(certificate, "CERTIFICATE"));
  ASSIGN_OR_RETURN(tls.key, ReadPem(key, "PRIVATE KEY"));
  return tls;
}

}  // namespace

absl::StatusOr<Route> Route::To(const std::string& address, const Credentials& credentials) {
  Route route{address, OrEnvironment(credentials.token, "RIFFLE_TOKEN")};
  absl::StripAsciiWhitespace(&route.token);
  // gRPC would log the header, and abort.
  if (!std::ranges::all_of(route.token, absl::ascii_isgraph))
    return Invalid("the token has a blank, or a character that is not visible ASCII");
  if (const auto path = UnixSocketPath(address)) {
    RETURN_IF_ERROR(UnixSocketAddress(*path).status());
    return route;
  }
  ASSIGN_OR_RETURN(const std::string host, HostOf(address));
  ASSIGN_OR_RETURN(Tls tls, ReadTls(credentials));
  bool uses_tls =
      !tls.authorities.empty() || !tls.key.empty() || (!route.token.empty() && !IsLoopback(host));
  if (const std::string forced = OrEnvironment({}, "RIFFLE_TLS");
      !forced.empty() && !absl::SimpleAtob(forced, &uses_tls))
    return Invalid("$RIFFLE_TLS is ", Quote(forced), "; it must be 1 or 0");
  if (credentials.tls.value_or(uses_tls)) route.tls = std::move(tls);
  return route;
}

Link Route::Open() const {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  // Or channels to one address would share a connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Even loopback calls would obey $http_proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC's own retries stop at 256 KiB, and hold on to every message until then.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Despite its name, the time allowed for a connection's handshake.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kKeepaliveMs);
  arguments.SetMaxReceiveMessageSize(-1);  // A list of tensors can be long.
  const auto security = tls ? grpc::SslCredentials({tls->authorities, tls->key, tls->certificate})
                            : grpc::InsecureChannelCredentials();
  return {grpc::CreateCustomChannel(address, security, arguments),
          token.empty() ? "" : "Bearer " + token};
}

}  // namespace riffle::internal
