// Arrays of integers whose width is known only at run time.

#ifndef RIFFLE_ENGINE_NUMERIC_INTEGERS_H_
#define RIFFLE_ENGINE_NUMERIC_INTEGERS_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "proto/host_device.h"

namespace riffle::engine {

// For numbers that are not negative. A 64-bit division takes several times as long as a 32-bit one.
RIFFLE_HOST_DEVICE int64_t Divide(int64_t value, int64_t divisor) {
  if ((value | divisor) >> 32 != 0) return value / divisor;
  return static_cast<uint32_t>(value) / static_cast<uint32_t>(divisor);
}

RIFFLE_HOST_DEVICE uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(uint128_t{a} * b >> 64);
}

RIFFLE_HOST_DEVICE int CountOnes(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

template <class T>
RIFFLE_HOST_DEVICE int BitWidth(T value) {
  if constexpr (sizeof(T) == 16) {
    if (value >> 64 != 0) return 64 + BitWidth(static_cast<uint64_t>(value >> 64));
  }
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<int64_t>(value));
#else
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(value)));
#endif
}

// Divides numbers below 2^62 by multiplying.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int64_t value)
      : value_(value),
        shift_(std::max(BitWidth(value - 1) - 1, 0)),
        factor_(value <= 1
                    ? 0
                    : static_cast<uint64_t>((uint128_t{1} << (64 + shift_)) / value +
                                            (std::has_single_bit<uint64_t>(value) ? 0 : 1))) {}

  RIFFLE_HOST_DEVICE int64_t value() const { return value_; }
  RIFFLE_HOST_DEVICE int64_t Into(int64_t number) const {
    return value_ == 1 ? number : static_cast<int64_t>(MultiplyHigh(number, factor_) >> shift_);
  }

 private:
  int64_t value_ = 1;
  int shift_ = 0;
  uint64_t factor_ = 0;
};

// How many positions below `length` pass a test, given that those come first.
template <class Test>
RIFFLE_HOST_DEVICE int64_t CountLeading(int64_t length, Test passes) {
  int64_t count = 0;
  for (int64_t left = length; left > 0; left /= 2) {
    const int64_t half = left - left / 2;
    count += half & -static_cast<int64_t>(passes(count + half - 1));
  }
  return count;
}

// A negative index counts from the end.
RIFFLE_HOST_DEVICE int64_t Wrap(int64_t index, int64_t length) {
  return index < 0 ? index + length : index;
}

RIFFLE_HOST_DEVICE bool IsInRange(int64_t index, int64_t length) {
  return static_cast<uint64_t>(Wrap(index, length)) < static_cast<uint64_t>(length);
}

// Reads any integer dtype as int64. A uint64 that does not fit becomes the greatest int64.
struct IntegerReader {
  const void* data = nullptr;
  int width = 8;
  bool is_signed = true;

  RIFFLE_HOST_DEVICE int64_t operator[](int64_t i) const {
    if (width == 1) return Narrow<int8_t, uint8_t>(i);
    if (width == 2) return Narrow<int16_t, uint16_t>(i);
    if (width == 4) return Narrow<int32_t, uint32_t>(i);
    const int64_t value = static_cast<const int64_t*>(data)[i];
    return value < 0 && !is_signed ? INT64_MAX : value;
  }

 private:
  template <class Signed, class Unsigned>
  RIFFLE_HOST_DEVICE int64_t Narrow(int64_t i) const {
    const Unsigned bits = static_cast<const Unsigned*>(data)[i];
    return is_signed ? int64_t{static_cast<Signed>(bits)} : int64_t{bits};
  }
};

// Writes indices as int32 or int64; or nowhere, if nobody wants them.
struct IndexWriter {
  void* data = nullptr;
  int width = 8;

  RIFFLE_HOST_DEVICE void Set(int64_t i, int64_t index) const {
    if (data == nullptr) return;
    if (width == 4) {
      static_cast<int32_t*>(data)[i] = static_cast<int32_t>(index);
    } else {
      static_cast<int64_t*>(data)[i] = index;
    }
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_INTEGERS_H_
