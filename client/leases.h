// The unnamed resident tensors that this process holds, and those it has let go of.

#ifndef RIFFLE_CLIENT_LEASES_H_
#define RIFFLE_CLIENT_LEASES_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "client/patience.h"

namespace riffle::internal {

// Only the bookkeeping: the connection makes the calls. Thread-safe.
class Leases {
 public:
  // With an unknown `lease_seconds` of 0, a renewal is due at once.
  void Hold(const std::string& handle, double lease_seconds);
  // After the last holder, the handle is among the dropped, unless it has been shared.
  void Drop(const std::string& handle);
  void Share(const std::string& handle);
  void DropAll();

  // Handles to release. They go with the next plan, or on their own soon after.
  std::vector<std::string> TakeDropped();
  void ReturnDropped(const std::vector<std::string>& handles);

  // The handles to renew, if it is time.
  std::vector<std::string> Due();
  void Renewed(double lease_seconds);

 private:
  struct Holding {
    int holders = 0;
    bool shared = false;
  };

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Holding> held_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> dropped_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_renewal_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::max();
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_LEASES_H_
