// Elements whose dtype is known only at run time, as bits, numbers and keys.

#ifndef RIFFLE_ENGINE_NUMERIC_ELEMENTS_H_
#define RIFFLE_ENGINE_NUMERIC_ELEMENTS_H_

#include <bit>
#include <cstdint>
#include <limits>

#include "engine/numeric/host_device.h"
#include "engine/numeric/key_order.h"
#include "proto/halves.h"

namespace riffle::engine {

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

// A parameter that is one number for all the rows, or one for each.
struct PerRow {
  ElementReader values;
  uint64_t constant = 0;  // The number's bits, if the values have no data.
  int64_t step = 0;
  bool given = false;

  RIFFLE_HOST_DEVICE bool varies() const { return step != 0; }
  RIFFLE_HOST_DEVICE uint64_t BitsAt(int64_t row) const {
    return values.data == nullptr ? constant : values.BitsAt(row * step);
  }
  RIFFLE_HOST_DEVICE int128_t IntegerAt(int64_t row) const {
    return values.type.ToInteger(BitsAt(row));
  }
  RIFFLE_HOST_DEVICE double Or(double otherwise, int64_t row) const {
    return given ? values.type.ToDouble(BitsAt(row)) : otherwise;
  }
};

// Inclusive. By default, every finite number.
struct Interval {
  double least = std::numeric_limits<double>::lowest();
  double greatest = std::numeric_limits<double>::max();
  bool but_zero = false;

  RIFFLE_HOST_DEVICE bool Has(double x) const {
    return x >= least && x <= greatest && !(but_zero && x == 0);
  }
};

// The ascending keys of some elements, with NaNs last.
template <class Bits>
struct KeyReader {
  KeyReader(const void* elements, Dtype dtype)
      : elements(static_cast<const Bits*>(elements)), encode({.dtype = dtype}) {}

  RIFFLE_HOST_DEVICE auto operator[](int64_t i) const { return encode(elements[i]); }

  const Bits* elements;
  KeyEncoder<Bits> encode;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_ELEMENTS_H_
