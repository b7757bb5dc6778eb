// Rows, an axis, ragged groups and a whole tensor are all segments of one flat array.

#ifndef RIFFLE_ENGINE_NUMERIC_SEGMENTS_H_
#define RIFFLE_ENGINE_NUMERIC_SEGMENTS_H_

#include <cstdint>

#include "engine/numeric/integers.h"

namespace riffle::engine {

struct Segments {
  int64_t count = 0;
  // The length of each or, if ragged, of all together.
  int64_t length = 0;
  bool ragged = false;
  // If ragged, where each begins and ends, in the device's memory.
  const int64_t* offsets = nullptr;
  const int64_t* ends = nullptr;

  // From count + 1 checked positions; null in a dry run.
  static Segments Ragged(int64_t count, int64_t length, const int64_t* offsets) {
    return {count, length, true, offsets, offsets == nullptr ? nullptr : offsets + 1};
  }

  int64_t elements() const { return ragged ? length : count * length; }

  RIFFLE_HOST_DEVICE int64_t BeginOf(int64_t i) const { return ragged ? offsets[i] : i * length; }
  RIFFLE_HOST_DEVICE int64_t LengthOf(int64_t i) const {
    return ragged ? ends[i] - offsets[i] : length;
  }

  // The segment that has the element at a position, if they lie end to end.
  RIFFLE_HOST_DEVICE int64_t Holding(int64_t position) const {
    if (!ragged) return Divide(position, length);
    return CountLeading(count, [&](int64_t i) { return ends[i] <= position; });
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SEGMENTS_H_
