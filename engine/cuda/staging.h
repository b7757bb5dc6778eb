// Pinned buffers between the network and the card. A tensor of any size passes through the same
// few.

#ifndef RIFFLE_ENGINE_CUDA_STAGING_H_
#define RIFFLE_ENGINE_CUDA_STAGING_H_

#include <span>

#include "engine/cuda/pool.h"
#include "engine/cuda/runtime.h"
#include "proto/bytes.h"

namespace riffle::engine::cuda {

// Thread-safe.
class Staging {
 public:
  Staging();

  // Pins enough buffers that a transfer never waits for the card.
  absl::Status Warm();

  // Returns once the pieces are staged; the copy to the card goes on in `stream`.
  absl::Status Upload(std::span<const ByteSpan> pieces, std::byte* to, cudaStream_t stream);

  // Waits for `stream`. The buffer is lent for as long as the result's owner lives.
  absl::StatusOr<OwnedBytes> Download(const std::byte* from, int64_t bytes, cudaStream_t stream);

 private:
  struct Slot {
    PinnedMemory memory;  // kChunkBytes.
    Event copied;
  };

  static absl::StatusOr<Slot> NewSlot();
  absl::StatusOr<std::shared_ptr<Slot>> BorrowIdleSlot();

  Pool<Slot> slots_;
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_STAGING_H_
