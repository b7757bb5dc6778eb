#ifndef RIFFLE_ENGINE_NUMERIC_BLOCKS_H_
#define RIFFLE_ENGINE_NUMERIC_BLOCKS_H_

#include <algorithm>
#include <cstdint>

#include "engine/numeric/segments.h"

namespace riffle::engine {

// Cuts each segment into blocks from its start. Ragged segments leave some block numbers unused,
// which saves counting them.
template <int kBlockLength>
struct BlocksOf {
  static constexpr int kLength = kBlockLength;

  struct Block {
    int64_t segment;
    int64_t within;  // How many of the segment's come before it.
    int64_t begin;
    int length;
  };

  RIFFLE_HOST_DEVICE static int64_t For(int64_t length) { return (length + kLength - 1) / kLength; }

  RIFFLE_HOST_DEVICE int64_t count() const {
    return segments.ragged ? segments.length / kLength + segments.count
                           : segments.count * For(segments.length);
  }

  RIFFLE_HOST_DEVICE int64_t FirstOf(int64_t segment) const {
    return segments.ragged ? segments.offsets[segment] / kLength + segment
                           : segment * For(segments.length);
  }

  RIFFLE_HOST_DEVICE Block At(int64_t segment, int64_t within) const {
    const int64_t left = segments.LengthOf(segment) - within * kLength;
    return {segment, within, segments.BeginOf(segment) + within * kLength,
            static_cast<int>(std::clamp<int64_t>(left, 0, int64_t{kLength}))};
  }

  RIFFLE_HOST_DEVICE Block operator[](int64_t block) const {
    const int64_t segment =
        segments.ragged
            ? CountLeading(segments.count, [&](int64_t s) { return FirstOf(s) <= block; }) - 1
            : Divide(block, For(segments.length));
    return At(segment, block - FirstOf(segment));
  }

  Segments segments;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_BLOCKS_H_
