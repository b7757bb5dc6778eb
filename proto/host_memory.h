// Host memory for tensors.

#ifndef RIFFLE_PROTO_HOST_MEMORY_H_
#define RIFFLE_PROTO_HOST_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "proto/recycler.h"

namespace riffle {

// Small blocks come from the heap; large ones are huge pages, and recycled. Thread-safe.
class HostMemory {
 public:
  // Keeps no idle block that would take the total past `limit` bytes.
  explicit HostMemory(int64_t limit) : pages_(std::make_shared<Recycler<std::byte>>(limit)) {}

  // Uninitialised, aligned to 16 bytes, and never null.
  absl::StatusOr<std::shared_ptr<std::byte>> Allocate(int64_t bytes);

  void Trim() { pages_->Trim(); }
  void Clear() { pages_->Clear(); }

 private:
  std::shared_ptr<Recycler<std::byte>> pages_;
};

// The memory that this process may use: the machine's, or its cgroup's limit if that is less.
int64_t UsableHostBytes();

// The processors that this process may run on.
int UsableCores();

}  // namespace riffle

#endif  // RIFFLE_PROTO_HOST_MEMORY_H_
