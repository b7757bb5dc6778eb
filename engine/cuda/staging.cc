#include "engine/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace riffle::engine::cuda {
namespace {

constexpr int kWarmSlots = 32;

absl::Status StartCopy(void* to, const void* from, int64_t bytes, cudaStream_t stream,
                       cudaEvent_t copied) {
  RETURN_IF_ERROR(Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "to copy"));
  return Check(cudaEventRecord(copied, stream), "to copy");
}

}  // namespace

Staging::Staging() : slots_(NewSlot) {}

absl::Status Staging::Warm() { return slots_.Stock(kWarmSlots); }

absl::StatusOr<Staging::Slot> Staging::NewSlot() {
  Slot slot;
  ASSIGN_OR_RETURN(slot.memory, NewPinnedMemory(kChunkBytes));
  ASSIGN_OR_RETURN(slot.copied, NewEvent(cudaEventDisableTiming));
  return slot;
}

absl::StatusOr<std::shared_ptr<Staging::Slot>> Staging::BorrowIdleSlot() {
  ASSIGN_OR_RETURN(std::shared_ptr<Slot> slot, slots_.Borrow());
  RETURN_IF_ERROR(Check(cudaEventSynchronize(slot->copied.get()), "to copy"));
  return slot;
}

absl::Status Staging::Upload(std::span<const ByteSpan> pieces, std::byte* to, cudaStream_t stream) {
  ByteSpan piece;
  while (!piece.empty() || !pieces.empty()) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Slot> slot, BorrowIdleSlot());
    int64_t filled = 0;
    while (filled < kChunkBytes && (!piece.empty() || !pieces.empty())) {
      if (piece.empty()) {
        piece = pieces.front();
        pieces = pieces.subspan(1);
      }
      const int64_t bytes = std::min<int64_t>(std::ssize(piece), kChunkBytes - filled);
      std::memcpy(slot->memory.get() + filled, piece.data(), bytes);
      piece = piece.subspan(bytes);
      filled += bytes;
    }
    RETURN_IF_ERROR(StartCopy(to, slot->memory.get(), filled, stream, slot->copied.get()));
    to += filled;
  }
  return absl::OkStatus();
}

absl::StatusOr<OwnedBytes> Staging::Download(const std::byte* from, int64_t bytes,
                                             cudaStream_t stream) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Slot> slot, BorrowIdleSlot());
  RETURN_IF_ERROR(StartCopy(slot->memory.get(), from, bytes, stream, slot->copied.get()));
  RETURN_IF_ERROR(Check(cudaEventSynchronize(slot->copied.get()), "to copy"));
  return OwnedBytes{ByteSpan(slot->memory.get(), bytes), slot};
}

}  // namespace riffle::engine::cuda
