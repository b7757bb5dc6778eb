// Exponentials and logarithms from sums, products and quotients alone, which every device rounds
// alike. Each is within a few units in the last place.

#ifndef RIFFLE_ENGINE_NUMERIC_TRANSCENDENTAL_H_
#define RIFFLE_ENGINE_NUMERIC_TRANSCENDENTAL_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "proto/host_device.h"

namespace riffle::engine {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <class Real>
inline constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;

// e^x as scale * (1 + excess), for x from -87 to 88.
struct ExpParts {
  RIFFLE_HOST_DEVICE explicit ExpParts(float x) {
    // Adding this leaves the nearest integer in the low bits.
    constexpr float kRounder = 0x1.8p23F;
    const float rounded = std::fma(x, std::numbers::log2e_v<float>, kRounder);
    const float power = rounded - kRounder;
    scale = std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) << 23) + 0x3f800000);
    constexpr auto kLn2 = std::numbers::ln2_v<float>;
    constexpr auto kLn2Rest = static_cast<float>(std::numbers::ln2 - kLn2);
    const float r = std::fma(power, -kLn2Rest, std::fma(power, -kLn2, x));
    float series = std::fma(r, 1.0F / 5040, 1.0F / 720);
    series = std::fma(r, series, 1.0F / 120);
    series = std::fma(r, series, 1.0F / 24);
    series = std::fma(r, series, 1.0F / 6);
    series = std::fma(r, series, 0.5F);
    excess = std::fma(r * r, series, r);
  }

  float scale;
  float excess;
};

// For x up to 0. Results below the least normal float are 0; so is that of a NaN.
RIFFLE_HOST_DEVICE float ExpOfNegative(float x) {
  const ExpParts parts(x);
  const float result = std::fma(parts.scale, parts.excess, parts.scale);
  return x >= -87.0F ? result : 0.0F;
}

// -log(1 - u), for the u in the middle of step `high` * 2^32 + `low` of 2^64. It keeps its relative
// precision at both ends.
template <class Real>
RIFFLE_HOST_DEVICE Real Exponential(uint32_t high, uint32_t low) {
  using Bits = BitsOf<Real>;
  constexpr Real kStep = 0x1p-32;
  const bool upper = high >> 31 != 0;
  const uint32_t flip = upper ? UINT32_MAX : 0;
  const Real near_end =
      std::fma(static_cast<Real>(low ^ flip) + Real{0.5}, kStep, static_cast<Real>(high ^ flip)) *
      kStep;
  // 1 - u is 2^power * (1 + f), with f from -1/4 to 1/2.
  const auto bits = std::bit_cast<Bits>(upper ? near_end : 1 - near_end);
  const auto power = static_cast<int>(
      static_cast<std::make_signed_t<Bits>>(bits - std::bit_cast<Bits>(Real{0.75})) >>
      kFractionBits<Real>);
  const Real scaled = std::bit_cast<Real>(bits - (static_cast<Bits>(power) << kFractionBits<Real>));
  const Real f = power == 0 ? -near_end : scaled - 1;
  // log(1 + f) is 2 atanh(s).
  const Real s = f / (2 + f);
  constexpr int kTerms = sizeof(Real) == 4 ? 5 : 11;
  Real series = Real{2} / (2 * kTerms - 1);
  RIFFLE_UNROLL
  for (int term = kTerms - 2; term >= 0; --term)
    series = std::fma(series, s * s, Real{2} / static_cast<Real>(2 * term + 1));
  return -std::fma(static_cast<Real>(power), std::numbers::ln2_v<Real>, s * series);
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_TRANSCENDENTAL_H_
