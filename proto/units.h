// From a width in bytes to a type of that width.

#ifndef RIFFLE_PROTO_UNITS_H_
#define RIFFLE_PROTO_UNITS_H_

#include <cstdint>

namespace riffle {

using uint128_t = __uint128_t;
using int128_t = __int128_t;

// Calls `visit` with a zero of the unsigned type that has `bytes` bytes, from 1 to 8.
template <class Visitor>
decltype(auto) WithUnsigned(int bytes, Visitor&& visit) {
  if (bytes == 1) return visit(uint8_t{});
  if (bytes == 2) return visit(uint16_t{});
  if (bytes == 4) return visit(uint32_t{});
  return visit(uint64_t{});
}

// The same up to 16 bytes: payloads move by width alone, whatever their dtype.
template <class Visitor>
decltype(auto) WithUnit(int bytes, Visitor&& visit) {
  if (bytes == 16) return visit(uint128_t{});
  return WithUnsigned(bytes, visit);
}

// The widest unit that divides `bytes`.
constexpr int UnitOf(int64_t bytes) { return 1 << __builtin_ctzll(bytes | 16); }

}  // namespace riffle

#endif  // RIFFLE_PROTO_UNITS_H_
