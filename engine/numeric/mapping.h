// An elementwise job: where each operand's codes and scales are, and between codes and numbers.

#ifndef RIFFLE_ENGINE_NUMERIC_MAPPING_H_
#define RIFFLE_ENGINE_NUMERIC_MAPPING_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/numeric/integers.h"
#include "engine/numeric/modes.h"
#include "proto/elements.h"
#include "proto/quantized_layout.h"

namespace riffle::engine {

// From some position on, `length` positions have the item `at`, or else it and those after it.
struct Stretch {
  int64_t at;
  int64_t length;
  bool advances;
};

// From positions in the result to those in an operand.
struct Broadcast {
  // From the innermost outwards. A stride is 0 where the operand broadcasts.
  void AddOuter(int64_t length, int64_t stride) {
    if (length == 1) return;
    if (rank > 0 && stride == strides[rank - 1] * lengths[rank - 1].value()) {
      lengths[rank - 1] = Divisor(lengths[rank - 1].value() * length);
    } else {
      lengths[rank] = Divisor(length);
      strides[rank++] = stride;
    }
  }

  RIFFLE_HOST_DEVICE bool advances() const { return strides[0] != 0; }
  RIFFLE_HOST_DEVICE bool is_flat() const { return rank == 1 && advances(); }

  RIFFLE_HOST_DEVICE Stretch From(int64_t i) const {
    if (rank <= 1) return {advances() ? i : 0, lengths[0].value() - i, advances()};
    int64_t rest = lengths[0].Into(i);
    const int64_t within = i - rest * lengths[0].value();
    int64_t at = advances() ? within : 0;
    RIFFLE_UNROLL_BY(1)
    for (int d = 1; d + 1 < rank; ++d) {
      const int64_t outer = lengths[d].Into(rest);
      at += (rest - outer * lengths[d].value()) * strides[d];
      rest = outer;
    }
    return {at + rest * strides[rank - 1], lengths[0].value() - within, advances()};
  }

  int rank = 0;
  std::array<Divisor, kMaxDimensions> lengths;
  std::array<int64_t, kMaxDimensions> strides{};
};

// From a tensor's positions to those of their scales. The tensor is [outer, length, inner].
struct Grouping {
  enum Kind : uint8_t { kWhole, kSlices, kBlocks, kRuns };

  RIFFLE_HOST_DEVICE Stretch From(int64_t i) const {
    if (kind == kWhole) return {0, INT64_MAX, false};
    if (kind == kRuns) {
      const int64_t run = block.Into(i);
      return {run, (run + 1) * block.value() - i, false};
    }
    const int64_t line = inner.Into(i);
    const int64_t across = i - line * inner.value();
    const int64_t outer = length.Into(line);
    const int64_t along = line - outer * length.value();
    const bool is_last = inner.value() == 1;
    if (kind == kSlices)
      return {along, is_last ? length.value() - along : inner.value() - across, is_last};
    const int64_t number = block.Into(along);
    const int64_t at = (outer * blocks + number) * inner.value() + across;
    if (!is_last) return {at, inner.value() - across, true};
    return {at, std::min((number + 1) * block.value(), length.value()) - along, false};
  }

  Kind kind = kWhole;  // kRuns is any other that comes to equal runs of the flat tensor.
  Divisor length;
  Divisor inner;
  Divisor block;
  int64_t blocks = 1;  // Along the axis.
};

// The difference is exact, and is rounded once.
RIFFLE_HOST_DEVICE float Dequantize(int32_t code, float scale, int32_t zero_point) {
  const uint32_t gap = static_cast<uint32_t>(std::max(code, zero_point)) -
                       static_cast<uint32_t>(std::min(code, zero_point));
  return (code < zero_point ? -static_cast<float>(gap) : static_cast<float>(gap)) * scale;
}

// An operand, or the result.
struct Side {
  RIFFLE_HOST_DEVICE int zero_point_bits() const { return type.bits == 32 ? 32 : 8; }
  RIFFLE_HOST_DEVICE int32_t ZeroPointAt(int64_t i) const {
    return CodeAt(zero_points, zero_point_bits(), type.least < 0, i);
  }
  RIFFLE_HOST_DEVICE float NumberAt(int64_t i) const {
    if (type.is_float) return static_cast<const float*>(codes)[i];
    const int64_t group = grouping.From(i).at;
    return Dequantize(CodeAt(codes, type.bits, type.least < 0, i), scales[group],
                      ZeroPointAt(group));
  }

  CodeType type;
  int64_t count = 0;
  void* codes = nullptr;
  int64_t scale_count = 0;
  float* scales = nullptr;
  void* zero_points = nullptr;
  Grouping grouping;
  Broadcast broadcast;
};

struct Mapping {
  Mode mode = mode_identity;
  int operand_count = 1;
  bool rounds_away = false;
  std::array<Side, 3> operands;
  Side result;
};

// `Wide` holds twice the range of a code.
template <class Wide>
RIFFLE_HOST_DEVICE int32_t Quantize(float x, float scale, int32_t zero_point, const CodeType& type,
                                    bool rounds_away) {
  constexpr float kFar = sizeof(Wide) == 8 ? 0x1p33F : 0x1p9F;
  const float quotient = x / scale;
  const float near = std::isnan(quotient) ? 0 : Least(Greatest(quotient, -kFar), kFar);
  const Wide code =
      static_cast<Wide>(rounds_away ? RoundAway(near) : std::nearbyint(near)) + zero_point;
  return static_cast<int32_t>(std::clamp<Wide>(code, type.least, type.greatest));
}

// A float32 result, with the one NaN that Riffle computes.
RIFFLE_HOST_DEVICE uint32_t ResultBits(float x) {
  return std::isnan(x) ? 0x7fc00000 : std::bit_cast<uint32_t>(x);
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_MAPPING_H_
