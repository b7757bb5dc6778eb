// The types of a tensor's elements.

#ifndef RIFFLE_DTYPE_H_
#define RIFFLE_DTYPE_H_

#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace riffle {

// Numbered as riffle.v1.Dtype.
enum class Dtype : uint8_t {
  kBool = 1,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kDatetime64,
  kTimedelta64,
  kComplex64,
  kComplex128,
  // Only as quantized codes.
  kInt4,
  kUint4,
};

enum class DtypeKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kTime, kComplex };

// NumPy's name, such as "float32".
std::string_view NameOf(Dtype dtype);
DtypeKind KindOf(Dtype dtype);
// Bytes an element, rounded up.
int WidthOf(Dtype dtype);
std::optional<Dtype> DtypeNamed(std::string_view name);

inline bool IsInteger(Dtype dtype) {
  return KindOf(dtype) == DtypeKind::kSigned || KindOf(dtype) == DtypeKind::kUnsigned;
}

// The dtype of a C++ type.
template <class T>
consteval Dtype DtypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return Dtype::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    const Dtype narrowest = std::is_signed_v<T> ? Dtype::kInt8 : Dtype::kUint8;
    return static_cast<Dtype>(static_cast<int>(narrowest) + __builtin_ctz(sizeof(T)));
  } else if constexpr (std::is_same_v<T, float>) {
    return Dtype::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Dtype::kFloat64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return Dtype::kComplex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "no dtype matches this type");
    return Dtype::kComplex128;
  }
}

}  // namespace riffle

#endif  // RIFFLE_DTYPE_H_
