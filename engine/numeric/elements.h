// Elements as parameters, and as keys.

#ifndef RIFFLE_ENGINE_NUMERIC_ELEMENTS_H_
#define RIFFLE_ENGINE_NUMERIC_ELEMENTS_H_

#include <cstdint>
#include <limits>

#include "engine/numeric/key_order.h"
#include "proto/elements.h"
#include "proto/host_device.h"

namespace riffle::engine {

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
