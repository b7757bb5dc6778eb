// Sizes and runs of host memory.

#ifndef RIFFLE_PROTO_BYTES_H_
#define RIFFLE_PROTO_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

namespace riffle {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// The size of the chunks that both ends send, and of a staging buffer.
inline constexpr int64_t kChunkBytes = kMiB;

using ByteSpan = std::span<const std::byte>;

// Bytes that stay valid while any copy of `owner` lives.
struct OwnedBytes {
  ByteSpan bytes;
  std::shared_ptr<const void> owner;
};

// Writes the pieces one after another.
inline void CopyPieces(std::span<const ByteSpan> pieces, std::byte* to) {
  for (const ByteSpan piece : pieces) {
    std::memcpy(to, piece.data(), piece.size());
    to += piece.size();
  }
}

constexpr int64_t CeilDiv(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t RoundUp(int64_t value, int64_t unit) { return CeilDiv(value, unit) * unit; }

// Whether [offset, offset + size) lies within `total` bytes, whatever a peer put in the first two.
constexpr bool RangeFits(uint64_t offset, uint64_t size, int64_t total) {
  const auto limit = static_cast<uint64_t>(total);
  return offset <= limit && size <= limit - offset;
}

}  // namespace riffle

#endif  // RIFFLE_PROTO_BYTES_H_
