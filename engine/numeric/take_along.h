// NumPy's take_along_axis for one element of the result.

#ifndef RIFFLE_ENGINE_NUMERIC_TAKE_ALONG_H_
#define RIFFLE_ENGINE_NUMERIC_TAKE_ALONG_H_

#include <array>
#include <cstdint>

#include "engine/numeric/integers.h"
#include "riffle/tensor_type.h"

namespace riffle::engine {

struct GatherLayout {
  // One of the result's. A stride is 0 where its tensor broadcasts, and for x along the axis.
  struct Dimension {
    int64_t length;
    int64_t x_stride;
    int64_t index_stride;
  };

  // From the innermost outwards. Each costs a division, so those that can be are merged.
  void AddOuter(Dimension outer) {
    if (outer.length == 1) return;
    Dimension* inner = rank == 0 ? nullptr : &dimensions[rank - 1];
    if (inner != nullptr && outer.x_stride == inner->x_stride * inner->length &&
        outer.index_stride == inner->index_stride * inner->length) {
      inner->length *= outer.length;
    } else {
      dimensions[rank++] = outer;
    }
  }

  int64_t length = 0;  // Of x, along the axis.
  int64_t axis_stride = 0;
  int rank = 0;
  std::array<Dimension, kMaxDimensions> dimensions{};
};

// An index that is out of range is a fault.
template <class Unit>
struct TakeAlong {
  GatherLayout layout;
  IntegerReader indices;
  const Unit* x;
  Unit* taken;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    int64_t in_x = 0;
    int64_t in_indices = 0;
    int64_t rest = i;
    for (int d = 0; d < layout.rank; ++d) {
      const GatherLayout::Dimension& dimension = layout.dimensions[d];
      const int64_t outer = d + 1 == layout.rank ? 0 : Divide(rest, dimension.length);
      const int64_t place = rest - outer * dimension.length;
      in_x += place * dimension.x_stride;
      in_indices += place * dimension.index_stride;
      rest = outer;
    }
    const int64_t index = indices[in_indices];
    if (!IsInRange(index, layout.length)) return true;
    taken[i] = x[in_x + Wrap(index, layout.length) * layout.axis_stride];
    return false;
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_TAKE_ALONG_H_
