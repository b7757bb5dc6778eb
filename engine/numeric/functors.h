// Element-by-element work, written once. A back end runs any `Action` or `Fault` over a range.

#ifndef RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
#define RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_

#include <algorithm>
#include <cstdint>
#include <variant>

#include "engine/numeric/integers.h"

namespace riffle::engine {

struct WidenIntegers {
  IntegerReader from;
  int64_t* to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { to[i] = from[i]; }
};

// For each offset, the length of the segment that ends there, up to `most`. Their running sums are
// the offsets of the shortened segments.
struct ShortenSegments {
  const int64_t* offsets;
  int64_t most;
  int64_t* lengths;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    lengths[i] = i == 0 ? 0 : std::min(offsets[i] - offsets[i - 1], most);
  }
};

using Action = std::variant<WidenIntegers, ShortenSegments>;

struct IndexOutOfRange {
  IntegerReader indices;
  int64_t length;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const int64_t index = indices[i];
    return index < -length || index >= length;
  }
};

struct OffsetOutOfLine {
  IntegerReader offsets;
  int64_t count;
  int64_t length;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const int64_t offset = offsets[i];
    if (i == count - 1 && offset != length) return true;
    return i == 0 ? offset != 0 : offset < offsets[i - 1] || offset > length;
  }
};

using Fault = std::variant<IndexOutOfRange, OffsetOutOfLine>;

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
