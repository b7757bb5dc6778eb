#include "server/security.h"

#include <grpcpp/grpcpp.h>

#include <cstring>

#include "proto/address.h"
#include "proto/posix.h"
#include "proto/status.h"
#include "server/log.h"

namespace riffle::server {
namespace {

// The first release with the fixes for CVE-2023-1428 and CVE-2023-4785.
constexpr char kSoundGrpc[] = "1.56.2";

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(
    const SecurityOptions& options) {
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty())
    return grpc::InsecureServerCredentials();
  if (options.tls_cert.empty() || options.tls_key.empty())
    return Invalid("TLS needs both --tls-cert and --tls-key");
  grpc::SslServerCredentialsOptions tls;
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.cert_chain, ReadPem(options.tls_cert, "CERTIFICATE"));
  ASSIGN_OR_RETURN(pair.private_key, ReadPem(options.tls_key, "PRIVATE KEY"));
  if (!options.tls_client_ca.empty()) {
    ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem(options.tls_client_ca, "CERTIFICATE"));
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(tls);
}

}  // namespace

absl::StatusOr<Security> Security::Load(const SecurityOptions& options) {
  Security security{.options = options};
  ASSIGN_OR_RETURN(security.over_tcp, Credentials(options));
  if (!options.tokens_file.empty()) {
    ASSIGN_OR_RETURN(const std::string file, ReadSmallFile(options.tokens_file));
    absl::StatusOr<std::vector<Token>> tokens = ParseTokens(file);
    RETURN_IF_ERROR(Within(tokens.status(), Quote(options.tokens_file)));
    security.tokens = *std::move(tokens);
  }
  return security;
}

absl::Status Security::CheckReach(const std::string& address) const {
  ASSIGN_OR_RETURN(const std::string host, HostOf(address));
  if (IsLoopback(host)) return absl::OkStatus();
  if (options.tls_cert.empty() || (tokens.empty() && options.tls_client_ca.empty())) {
    if (!options.insecure) {
      return Invalid("other machines can reach ", Quote(address),
                     ", so it needs --tls-cert and --tls-key, with --tokens-file or "
                     "--tls-client-ca; or else --insecure");
    }
    Log(spdlog::level::warn, "an address lacks encryption or authentication",
        {{"address", address}});
  }
  if (strverscmp(grpc::Version().c_str(), kSoundGrpc) < 0) {
    Log(spdlog::level::warn,
        "this gRPC has known denial-of-service flaws; the image has a newer one",
        {{"version", grpc::Version()}});
  }
  return absl::OkStatus();
}

}  // namespace riffle::server
