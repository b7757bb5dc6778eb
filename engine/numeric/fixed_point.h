// Weights as integers, whose sums do not depend on their order.

#ifndef RIFFLE_ENGINE_NUMERIC_FIXED_POINT_H_
#define RIFFLE_ENGINE_NUMERIC_FIXED_POINT_H_

#include <bit>
#include <cstdint>

#include "engine/numeric/transcendental.h"

namespace riffle::engine {

// The exponent field of a weight as a float64, and more than any such field for one that is
// negative, infinite or NaN.
inline constexpr uint32_t kBadExponent = 0x7ff;

template <class Real>
RIFFLE_HOST_DEVICE uint32_t UpperBits(Real weight) {
  return static_cast<uint32_t>(std::bit_cast<BitsOf<Real>>(weight + 0) >> (8 * sizeof(Real) - 32));
}

template <class Real>
RIFFLE_HOST_DEVICE uint32_t ExponentOf(uint32_t upper_bits) {
  if constexpr (sizeof(Real) == 4) upper_bits = UpperBits<double>(std::bit_cast<float>(upper_bits));
  return upper_bits >> 20;
}

// Turns weights into integers below 2^57, given the exponent of the greatest.
class FixedPoint {
 public:
  // In two factors, since their product may not be a float64.
  RIFFLE_HOST_DEVICE explicit FixedPoint(uint32_t exponent)
      : first_(PowerOfTwo((kShift - static_cast<int>(exponent)) / 2)),
        second_(PowerOfTwo(kShift - static_cast<int>(exponent) -
                           (kShift - static_cast<int>(exponent)) / 2)) {}

  RIFFLE_HOST_DEVICE uint64_t operator()(double weight) const {
    return static_cast<int64_t>(weight * first_ * second_);
  }

 private:
  static constexpr int kShift = 1023 + 56;

  RIFFLE_HOST_DEVICE static double PowerOfTwo(int power) {
    return std::bit_cast<double>(static_cast<uint64_t>(power + 1023) << 52);
  }

  double first_;
  double second_;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_FIXED_POINT_H_
