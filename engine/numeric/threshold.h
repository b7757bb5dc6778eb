// Bounds of any dtype as ranges of keys, and the elements within them.

#ifndef RIFFLE_ENGINE_NUMERIC_THRESHOLD_H_
#define RIFFLE_ENGINE_NUMERIC_THRESHOLD_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/numeric/marks.h"
#include "engine/numeric/segments.h"

namespace riffle::engine {

// Numbers a dtype's values in order, with 0 for zero: an integer by itself, and a float by the bits
// of its magnitude. An ascending key is this plus the encoder's origin.
class Ordinals {
 public:
  // The values at or next to a number. They differ by one if it is no value of the dtype.
  struct Around {
    int128_t floor;
    int128_t ceiling;
  };

  RIFFLE_HOST_DEVICE explicit Ordinals(ElementType type) : type_(type) {}

  RIFFLE_HOST_DEVICE int128_t greatest() const {
    if (type_.is_float()) return type_.infinity();
    if (type_.kind == DtypeKind::kBool) return 1;
    return type_.kind == DtypeKind::kUnsigned ? 2 * type_.sign_bit() - 1 : type_.sign_bit() - 1;
  }
  RIFFLE_HOST_DEVICE int128_t least() const {
    if (type_.has_nan()) return -greatest();
    return type_.kind == DtypeKind::kSigned ? -greatest() - 1 : 0;
  }

  // For a number that is not NaN. With `round`, a float goes to the nearest value, as NumPy takes a
  // Python number, unless that would make it zero or infinite.
  RIFFLE_HOST_DEVICE Around Of(ElementType type, uint64_t bits, bool round) const {
    const double number = type.ToDouble(bits);
    if (!type_.is_float()) {
      if (!type.is_float()) return {type.ToInteger(bits), type.ToInteger(bits)};
      const double clamped = std::clamp(number, -0x1p65, 0x1p65);
      return {static_cast<int128_t>(std::floor(clamped)),
              static_cast<int128_t>(std::ceil(clamped))};
    }
    const double magnitude = std::fabs(number);
    uint64_t inner = Truncate(magnitude);
    uint64_t outer = inner + (type_.ToDouble(inner) < magnitude ? 1 : 0);
    if (!type.is_float() && inner == outer) {
      // A long integer has been rounded on its way to float64.
      const int128_t error = type.ToInteger(bits) - static_cast<int128_t>(number);
      if (error != 0) (error < 0) == (number < 0) ? ++outer : --inner;
    } else if (round && inner > 0 && outer < type_.infinity()) {
      const double lean = (magnitude - type_.ToDouble(inner)) - (type_.ToDouble(outer) - magnitude);
      inner = outer = lean < 0 || (lean == 0 && inner % 2 == 0) ? inner : outer;
    }
    return number < 0 ? Around{-int128_t{outer}, -int128_t{inner}} : Around{inner, outer};
  }

 private:
  // The bits of the greatest float that is not above a magnitude.
  RIFFLE_HOST_DEVICE uint64_t Truncate(double magnitude) const {
    if (std::isinf(magnitude)) return type_.infinity();
    const int fraction_bits = type_.fraction_bits();
    if (magnitude < type_.ToDouble(uint64_t{1} << fraction_bits))
      return static_cast<uint64_t>(magnitude / type_.ToDouble(1));
    const uint64_t rebias = 1023 - (type_.infinity() >> fraction_bits) / 2;
    const uint64_t bits = std::bit_cast<uint64_t>(magnitude) >> (52 - fraction_bits);
    return std::min(bits - (rebias << fraction_bits), type_.infinity() - 1);
  }

  ElementType type_;
};

// Empty if `low` is above `high`.
struct KeyRange {
  uint64_t low;
  uint64_t high;
};

struct Bound {
  PerRow number;
  bool round = false;
};

struct BoundsToKeys {
  ElementType type;
  uint64_t origin;
  Bound low;
  Bound high;
  KeyRange* ranges;

  RIFFLE_HOST_DEVICE void operator()(int64_t row) const {
    const Ordinals ordinals(type);
    int128_t first = ordinals.least();
    int128_t last = ordinals.greatest();
    ranges[row] = {1, 0};
    for (int end = 0; end < 2; ++end) {
      const Bound& bound = end == 0 ? low : high;
      if (!bound.number.given) continue;
      const ElementType& bound_type = bound.number.values.type;
      const uint64_t bits = bound.number.BitsAt(row);
      if (bound_type.IsNan(bits)) return;
      const Ordinals::Around around = ordinals.Of(bound_type, bits, bound.round);
      if (end == 0) first = std::max(first, around.ceiling);
      if (end == 1) last = std::min(last, around.floor);
    }
    if (first <= last)
      ranges[row] = {static_cast<uint64_t>(origin + first), static_cast<uint64_t>(origin + last)};
  }
};

template <class Bits>
struct IsWithinBounds {
  using Key = typename KeyEncoder<Bits>::Key;

  KeyReader<Bits> keys;
  Segments segments;  // Each has a range.
  const KeyRange* ranges;
  Key low = 0;
  Key high = 0;

  RIFFLE_HOST_DEVICE int64_t Enter(int64_t i) {
    const int64_t segment = segments.Holding(i);
    low = static_cast<Key>(ranges[segment].low);
    high = static_cast<Key>(ranges[segment].high);
    return segments.BeginOf(segment) + segments.LengthOf(segment);
  }

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const Key key = keys[i];
    return (key >= low) & (key <= high);
  }
};

// `positions` may be the indices' own memory.
struct EmitListed {
  ElementReader elements;
  IntegerReader positions;
  int64_t row_length;
  ElementWriter values;
  IndexWriter indices;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t position = positions[i];
    values.Copy(i, elements, position);
    indices.Set(i, position - Divide(position, row_length) * row_length);
  }
};

struct CountMarksBeforeSegment {
  Marks marks;
  Segments segments;
  int64_t* offsets;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    offsets[i] = marks.CountBefore(segments.BeginOf(i));
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_THRESHOLD_H_
