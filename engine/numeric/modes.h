// The elementwise modes, in float32. A new one is a line in the table.

#ifndef RIFFLE_ENGINE_NUMERIC_MODES_H_
#define RIFFLE_ENGINE_NUMERIC_MODES_H_

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "engine/numeric/transcendental.h"

namespace riffle::engine {

// clang-format off
#define RIFFLE_MODES(MODE)                          \
  MODE(identity,         1, x)                      \
  MODE(relu,             1, Relu(x))                \
  MODE(abs,              1, std::fabs(x))           \
  MODE(negate,           1, -x)                     \
  MODE(ceil,             1, std::ceil(x))           \
  MODE(floor,            1, std::floor(x))          \
  MODE(round,            1, RoundAway(x))           \
  MODE(sigmoid,          1, Sigmoid(x))             \
  MODE(tanh,             1, Tanh(x))                \
  MODE(fast_tanh,        1, FastTanh(x))            \
  MODE(h_swish,          1, HardSwish(x))           \
  MODE(add,              2, x + y)                  \
  MODE(sub,              2, x - y)                  \
  MODE(mul,              2, x * y)                  \
  MODE(min,              2, Least(x, y))            \
  MODE(max,              2, Greatest(x, y))         \
  MODE(lt,               2, x < y ? 1.0F : 0.0F)    \
  MODE(leq,              2, x <= y ? 1.0F : 0.0F)   \
  MODE(eq,               2, x == y ? 1.0F : 0.0F)   \
  MODE(switch_gt0,       2, x > 0 ? y : 0.0F)       \
  MODE(fuse_add_relu,    2, Relu(x + y))            \
  MODE(fuse_add_tanh,    2, Tanh(x + y))            \
  MODE(fuse_add_sigmoid, 2, Sigmoid(x + y))         \
  MODE(fuse_add_h_swish, 2, HardSwish(x + y))       \
  MODE(fuse_mul_add3,    3, x * y + z)              \
  MODE(cond_leq_mov,     3, x <= y ? z : 0.0F)      \
  MODE(cond_lt_mov,      3, x < y ? z : 0.0F)       \
  MODE(clip,             3, x <= y ? y : Least(x, z))
// clang-format on

// A NaN on either side gives a NaN.
RIFFLE_HOST_DEVICE float Least(float x, float y) { return ((x <= y) | std::isnan(x)) ? x : y; }
RIFFLE_HOST_DEVICE float Greatest(float x, float y) { return ((x >= y) | std::isnan(x)) ? x : y; }

RIFFLE_HOST_DEVICE float Relu(float x) { return x <= 0 ? 0 : x; }

// The float just below a half, since adding a half itself would round that one up to 1.
RIFFLE_HOST_DEVICE float RoundAway(float x) {
  return std::trunc(x + std::copysign(0x1.fffffep-2F, x));
}

RIFFLE_HOST_DEVICE float Sigmoid(float x) {
  const float small = ExpOfNegative(-std::fabs(x));
  return (x >= 0 ? 1 : x < 0 ? small : x) / (1 + small);
}

// From e^x - 1, which keeps small results precise.
RIFFLE_HOST_DEVICE float Tanh(float x) {
  const ExpParts parts(Greatest(-2 * std::fabs(x), -40));
  const float less_one = std::fma(parts.scale, parts.excess, parts.scale - 1);
  return std::copysign(less_one / (2 + less_one), x);
}

RIFFLE_HOST_DEVICE float FastTanh(float x) {
  // Further out the 27s no longer count, and the cube would overflow.
  const bool far = std::fabs(x) > 0x1p20F;
  return (far ? x : x * (27 + x * x)) / (far ? 9 : 27 + 9 * x * x);
}

RIFFLE_HOST_DEVICE float HardSwish(float x) { return x * Least(Relu(x + 3), 6) / 6; }

struct ModeInfo {
  std::string_view name;
  int operands;
};

#define RIFFLE_MODE_INFO(name, operands, value) ModeInfo{#name, operands},
inline constexpr std::array kModes = {RIFFLE_MODES(RIFFLE_MODE_INFO)};
#undef RIFFLE_MODE_INFO

// The table's places.
#define RIFFLE_MODE_NAME(name, operands, value) mode_##name,
enum Mode : uint8_t { RIFFLE_MODES(RIFFLE_MODE_NAME) };
#undef RIFFLE_MODE_NAME

// Calls `visit` with the function of x, y and z, if it has so many operands; or, for 0, any number.
template <int kOperands = 0, class Visitor>
RIFFLE_HOST_DEVICE void WithMode(Mode mode, Visitor visit) {
#define RIFFLE_MODE_CASE(name, operands, value)                                                 \
  case mode_##name:                                                                             \
    if constexpr (kOperands == 0 || kOperands == (operands))                                    \
      visit([](float x, [[maybe_unused]] float y, [[maybe_unused]] float z) { return value; }); \
    break;
  switch (mode) { RIFFLE_MODES(RIFFLE_MODE_CASE) }
#undef RIFFLE_MODE_CASE
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_MODES_H_
