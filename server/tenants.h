// Who is calling. A tenant has a store of its own, so no request can name another's tensors.

#ifndef RIFFLE_SERVER_TENANTS_H_
#define RIFFLE_SERVER_TENANTS_H_

#include <grpcpp/server_context.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "engine/budget.h"
#include "server/store.h"
#include "server/tokens.h"

namespace riffle::server {

struct Tenant {
  Tenant(std::string name, std::optional<int64_t> quota_bytes, const Store::Options& options)
      : name(std::move(name)), store(options) {
    if (quota_bytes) quota.emplace(*quota_bytes, "this tenant's quota");
  }

  const std::string name;
  // For its calls and its tensors. A server with no authentication has one tenant, and no quota.
  std::optional<engine::Budget> quota;
  Store store;
};

// Thread-safe.
class Tenants {
 public:
  // With no tokens, and if `by_certificate`, each identity in a client's certificate is a tenant.
  Tenants(std::vector<Token> tokens, bool by_certificate, int64_t memory_limit,
          absl::Duration lease);

  absl::StatusOr<Tenant*> Identify(const grpc::ServerContext& context);

  void ReleaseExpired();

 private:
  absl::StatusOr<Tenant*> ByToken(const grpc::ServerContext& context);
  absl::StatusOr<Tenant*> Named(const std::string& name, std::optional<int64_t> quota);

  const std::vector<Token> tokens_;
  const bool by_certificate_;
  const int64_t memory_limit_;
  const Store::Options store_options_;
  Tenant anonymous_;
  absl::Mutex mutex_;
  std::map<std::string, Tenant> named_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_TENANTS_H_
