// Resident tensors, by handle and by name. `Resident` in tensor.proto states the contract.

#ifndef RIFFLE_SERVER_STORE_H_
#define RIFFLE_SERVER_STORE_H_

#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/tensor.h"
#include "proto/clock.h"
#include "riffle/v1/service.pb.h"

namespace riffle::server {

// Thread-safe.
class Store {
 public:
  struct Options {
    absl::Duration lease;
    std::string instance_id;
  };

  explicit Store(const Options& options)
      : lease_(options.lease), instance_id_(options.instance_id) {}

  const std::string& instance_id() const { return instance_id_; }
  double lease_seconds() const { return absl::ToDoubleSeconds(lease_); }
  int64_t size() const;

  // Whether a tensor could be kept under this handle or name.
  absl::Status CheckCanKeep(const v1::Resident& wish) const;

  // Returns how to refer to it.
  v1::Resident Keep(const v1::Resident& wish, engine::Tensor tensor);

  // Starts the tensor's lease afresh.
  absl::StatusOr<engine::Tensor> Find(const v1::Resident& resident);

  void Renew(const std::string& handle);

  // Says whether it was there.
  bool Release(const v1::Resident& resident);

  absl::StatusOr<v1::ListResponse> List(const std::string& name) const;

  void ReleaseExpired();

 private:
  struct Entry {
    engine::Residency residency;
    engine::Tensor tensor;
    std::string name;
    Clock::time_point used;
  };
  using Entries = absl::flat_hash_map<std::string, Entry>;

  Entries::iterator Locate(const v1::Resident& resident) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns the tensor, so that the caller can free it outside the lock.
  engine::Tensor Remove(Entries::iterator entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  v1::Resident Describe(const std::string& handle, const std::string& name) const;
  absl::Status NotFound(const v1::Resident& resident) const;

  const absl::Duration lease_;
  const std::string instance_id_;
  mutable absl::Mutex mutex_;
  Entries by_handle_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> handle_by_name_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_STORE_H_
