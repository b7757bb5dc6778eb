// Elements whose dtype is known only at run time, as bits and numbers.

#ifndef RIFFLE_PROTO_ELEMENTS_H_
#define RIFFLE_PROTO_ELEMENTS_H_

#include <bit>
#include <cstdint>
#include <string>

#include "proto/host_device.h"
#include "riffle/dtype.h"

namespace riffle {

RIFFLE_HOST_DEVICE float FromBfloat16(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

RIFFLE_HOST_DEVICE float FromFloat16(uint32_t bits) {
  const uint32_t shifted = (bits & 0x7fff) << 13;
  // The product moves the exponent's bias, and normalises subnormals.
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  return std::bit_cast<float>(finite | special | (bits & 0x8000) << 16);
}

// Item i of an array of codes.
RIFFLE_HOST_DEVICE int32_t CodeAt(const void* codes, int bits, bool is_signed, int64_t i) {
  if (bits == 32) return static_cast<const int32_t*>(codes)[i];
  const auto* bytes = static_cast<const uint8_t*>(codes);
  const int32_t code = bits == 8 ? bytes[i] : bytes[i / 2] >> (i % 2 * 4) & 15;
  const int32_t sign = is_signed ? 1 << (bits - 1) : 0;
  return (code ^ sign) - sign;
}

// Any dtype that has an order.
struct ElementType {
  ElementType() = default;
  explicit ElementType(Dtype dtype) : dtype(dtype), kind(KindOf(dtype)), width(WidthOf(dtype)) {}

  RIFFLE_HOST_DEVICE bool is_float() const { return kind == DtypeKind::kFloat; }
  RIFFLE_HOST_DEVICE bool is_time() const { return kind == DtypeKind::kTime; }
  RIFFLE_HOST_DEVICE bool has_nan() const { return is_float() || is_time(); }
  RIFFLE_HOST_DEVICE uint64_t sign_bit() const { return uint64_t{1} << (8 * width - 1); }

  // For floats.
  RIFFLE_HOST_DEVICE int fraction_bits() const {
    if (width == 2) return dtype == Dtype::kFloat16 ? 10 : 7;
    return width == 4 ? 23 : 52;
  }
  RIFFLE_HOST_DEVICE uint64_t infinity() const {
    return sign_bit() - (uint64_t{1} << fraction_bits());
  }

  // The one NaN, or NaT, that Riffle computes.
  RIFFLE_HOST_DEVICE uint64_t nan() const {
    return is_time() ? sign_bit() : infinity() | uint64_t{1} << (fraction_bits() - 1);
  }
  RIFFLE_HOST_DEVICE bool IsNan(uint64_t bits) const {
    return is_float() ? (bits & ~sign_bit()) > infinity() : is_time() && bits == sign_bit();
  }

  // For all but floats.
  RIFFLE_HOST_DEVICE int128_t ToInteger(uint64_t bits) const {
    if (kind == DtypeKind::kBool) return bits != 0 ? 1 : 0;
    if (kind == DtypeKind::kUnsigned) return bits;
    return static_cast<int64_t>((bits ^ sign_bit()) - sign_bit());
  }

  RIFFLE_HOST_DEVICE double ToDouble(uint64_t bits) const {
    const auto narrow = static_cast<uint32_t>(bits);
    if (dtype == Dtype::kFloat32) return std::bit_cast<float>(narrow);
    if (dtype == Dtype::kFloat64) return std::bit_cast<double>(bits);
    if (dtype == Dtype::kFloat16) return FromFloat16(narrow);
    if (dtype == Dtype::kBfloat16) return FromBfloat16(narrow);
    if (kind == DtypeKind::kUnsigned) return static_cast<double>(bits);
    return static_cast<double>(static_cast<int64_t>(ToInteger(bits)));
  }

  Dtype dtype = Dtype::kFloat64;
  DtypeKind kind = DtypeKind::kFloat;
  int width = 8;
};

std::string NumberText(const ElementType& type, uint64_t bits);

struct ElementReader {
  const void* data = nullptr;
  ElementType type;

  RIFFLE_HOST_DEVICE uint64_t BitsAt(int64_t i) const {
    if (type.width == 4) return static_cast<const uint32_t*>(data)[i];
    if (type.width == 8) return static_cast<const uint64_t*>(data)[i];
    if (type.width == 2) return static_cast<const uint16_t*>(data)[i];
    return static_cast<const uint8_t*>(data)[i];
  }
  RIFFLE_HOST_DEVICE double operator[](int64_t i) const { return type.ToDouble(BitsAt(i)); }
};

// Its data is null if nobody wants them.
struct ElementWriter {
  void* data = nullptr;
  int width = 8;

  RIFFLE_HOST_DEVICE void Set(int64_t i, uint64_t bits) const {
    if (width == 4) {
      static_cast<uint32_t*>(data)[i] = static_cast<uint32_t>(bits);
    } else if (width == 8) {
      static_cast<uint64_t*>(data)[i] = bits;
    } else if (width == 2) {
      static_cast<uint16_t*>(data)[i] = static_cast<uint16_t>(bits);
    } else {
      static_cast<uint8_t*>(data)[i] = static_cast<uint8_t>(bits);
    }
  }
  RIFFLE_HOST_DEVICE void Copy(int64_t i, const ElementReader& from, int64_t position) const {
    if (data != nullptr) Set(i, from.BitsAt(position));
  }
};

}  // namespace riffle

#endif  // RIFFLE_PROTO_ELEMENTS_H_
