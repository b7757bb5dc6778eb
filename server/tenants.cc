#include "server/tenants.h"

#include <grpc/grpc_security_constants.h>

#include "absl/strings/match.h"
#include "proto/status.h"

namespace riffle::server {

Tenants::Tenants(std::vector<Token> tokens, bool by_certificate, int64_t memory_limit,
                 absl::Duration lease)
    : tokens_(std::move(tokens)),
      by_certificate_(by_certificate),
      memory_limit_(memory_limit),
      store_options_{lease, RandomHex(8)},
      anonymous_("", std::nullopt, store_options_) {}

absl::StatusOr<Tenant*> Tenants::Identify(const grpc::ServerContext& context) {
  if (!tokens_.empty()) return ByToken(context);
  // A Unix socket has no TLS, and only its owner can reach it.
  if (!by_certificate_ || context.peer().starts_with("unix:")) return &anonymous_;
  // One name alone, such as the first of several, may be on other people's certificates too.
  std::string name;
  for (const char* property : {GRPC_X509_SUBJECT_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& value : context.auth_context()->FindPropertyValues(property))
      name += Text(name.empty() ? "" : "\n", std::string_view(value.data(), value.size()));
  }
  if (name.empty()) return absl::UnauthenticatedError("the client's certificate names nobody");
  return Named(name, std::nullopt);
}

absl::StatusOr<Tenant*> Tenants::ByToken(const grpc::ServerContext& context) {
  constexpr absl::string_view kScheme = "Bearer ";
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end() ||
      !absl::StartsWithIgnoreCase({header->second.data(), header->second.size()}, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token: set $RIFFLE_TOKEN, or send \"authorization: Bearer TOKEN\"");
  }
  const grpc::string_ref secret = header->second.substr(kScheme.size());
  const Token::Digest digest = Token::DigestOf({secret.data(), secret.size()});
  const Token* match = nullptr;
  for (const Token& token : tokens_) match = token.Matches(digest) ? &token : match;
  if (match == nullptr) return absl::UnauthenticatedError("this server does not know that token");
  return Named(match->tenant, match->quota);
}

absl::StatusOr<Tenant*> Tenants::Named(const std::string& name, std::optional<int64_t> quota) {
  constexpr size_t kMaxTenants = 4096;
  const absl::MutexLock lock(&mutex_);
  if (named_.size() == kMaxTenants && !named_.contains(name)) {
    return Permanent(Error(absl::StatusCode::kResourceExhausted, "the server has its limit of ",
                           kMaxTenants, " tenants"));
  }
  const int64_t bytes = std::min(quota.value_or(memory_limit_), memory_limit_);
  return &named_.try_emplace(name, name, bytes, store_options_).first->second;
}

void Tenants::ReleaseExpired() {
  std::vector<Tenant*> all = {&anonymous_};
  {
    const absl::MutexLock lock(&mutex_);
    for (auto& [name, tenant] : named_) all.push_back(&tenant);
  }
  for (Tenant* tenant : all) tenant->store.ReleaseExpired();
}

}  // namespace riffle::server
