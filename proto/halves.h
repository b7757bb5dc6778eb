// The two 16-bit floats, widened exactly. Both compile for the GPU too.

#ifndef RIFFLE_PROTO_HALVES_H_
#define RIFFLE_PROTO_HALVES_H_

#include <bit>
#include <cstdint>

namespace riffle {

constexpr float FromBfloat16(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

constexpr float FromFloat16(uint32_t bits) {
  const uint32_t shifted = (bits & 0x7fff) << 13;
  // The product moves the exponent's bias, and normalises subnormals.
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  return std::bit_cast<float>(finite | special | (bits & 0x8000) << 16);
}

}  // namespace riffle

#endif  // RIFFLE_PROTO_HALVES_H_
