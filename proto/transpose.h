// Transposition in host memory, a tile at a time. Elements need not be aligned.

#ifndef RIFFLE_PROTO_TRANSPOSE_H_
#define RIFFLE_PROTO_TRANSPOSE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "proto/bytes.h"

namespace riffle {

// Of a matrix whose elements have kWidth bytes.
template <int64_t kWidth>
class Transposer {
 public:
  // The rows of the input and of the output start so many elements apart.
  Transposer(int64_t rows, int64_t columns, int64_t from_pitch, int64_t to_pitch)
      : rows_(rows),
        columns_(columns),
        from_pitch_(from_pitch * kWidth),
        to_pitch_(to_pitch * kWidth),
        tiles_down_(CeilDiv(rows, kTile)) {}

  int64_t tiles() const { return tiles_down_ * CeilDiv(columns_, kTile); }
  int64_t tile_elements() const { return std::min(rows_, kTile) * std::min(columns_, kTile); }

  void MoveTile(int64_t tile, const std::byte* from, std::byte* to) const {
    const int64_t top = tile % tiles_down_ * kTile;
    const int64_t left = tile / tiles_down_ * kTile;
    from += top * from_pitch_ + left * kWidth;
    to += left * to_pitch_ + top * kWidth;
    const int64_t rows = std::min(kTile, rows_ - top);
    const int64_t columns = std::min(kTile, columns_ - left);
    int64_t pitch = from_pitch_;
    // Through a copy, since rows that are a power of two apart would evict each other.
    Copy copy;
    if (rows * columns == kTile * kTile) {
      Load(from, to, copy);
      from = copy.data();
      pitch = kCopyPitch;
    }
    // One loop for all tiles: given constant bounds, GCC makes it up to five times slower.
    for (int64_t c = 0; c < columns; ++c, from += kWidth, to += to_pitch_) {
#pragma GCC unroll 4
      for (int64_t r = 0; r < rows; ++r) std::memcpy(to + r * kWidth, from + r * pitch, kWidth);
    }
  }

 private:
  static constexpr int64_t kTile = 64;
  static constexpr int64_t kLineBytes = 64;
  static constexpr int64_t kRowBytes = kTile * kWidth;
  static constexpr int64_t kCopyPitch = kRowBytes + kLineBytes;
  using Copy = std::array<std::byte, kTile * kCopyPitch>;

  void Load(const std::byte* from, const std::byte* to, Copy& copy) const {
    for (int64_t r = 0; r < kTile; ++r) {
      for (int64_t at = 0; at < kRowBytes; at += kLineBytes) {
        __builtin_prefetch(from + r * from_pitch_ + at);
        __builtin_prefetch(to + r * to_pitch_ + at, 1);
      }
    }
    for (int64_t r = 0; r < kTile; ++r)
      std::memcpy(&copy[r * kCopyPitch], from + r * from_pitch_, kRowBytes);
  }

  int64_t rows_;
  int64_t columns_;
  int64_t from_pitch_;  // In bytes, as is the next.
  int64_t to_pitch_;
  int64_t tiles_down_;
};

}  // namespace riffle

#endif  // RIFFLE_PROTO_TRANSPOSE_H_
