// Memory for results and transfers: shared with the server where it can be, and reused.

#ifndef RIFFLE_CLIENT_MEMORY_H_
#define RIFFLE_CLIENT_MEMORY_H_

#include <memory>
#include <optional>
#include <string>

#include "client/segment.h"
#include "proto/host_memory.h"
#include "proto/recycler.h"

namespace riffle::internal {

// A segment that the server has taken.
struct Attached {
  std::shared_ptr<Segment> segment;
  std::string id;
};

// Sharing is only ever a faster way: where it fails, these give nothing, and the bytes go through
// the socket. Thread-safe.
class Memory {
 public:
  // With no socket path, nothing is shared.
  explicit Memory(std::optional<std::string> socket_path);

  bool shares() const { return socket_path_.has_value(); }

  absl::StatusOr<std::shared_ptr<std::byte>> AllocatePrivate(int64_t bytes) {
    return private_.Allocate(bytes);
  }

  // For a caller's array; it is attached when it is first sent.
  std::shared_ptr<Segment> NewArray(int64_t bytes);
  // For a result.
  std::optional<Attached> NewResult(int64_t bytes, Patience& patience);
  // For copies on their way up.
  std::optional<Attached> NewRing(int64_t bytes, Patience& patience);
  // The segment that a caller's array already lies in.
  std::optional<Attached> Holding(ByteSpan bytes, Patience& patience) const;

  void Trim();
  void Clear();

 private:
  std::shared_ptr<Segment> Take(Recycler<Segment>& recycler, int64_t bytes);

  const std::optional<std::string> socket_path_;
  HostMemory private_;
  std::shared_ptr<Recycler<Segment>> arrays_;
  std::shared_ptr<Recycler<Segment>> rings_;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_MEMORY_H_
