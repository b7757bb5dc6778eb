// All that there is to a tensor besides its bytes.

#ifndef RIFFLE_TENSOR_TYPE_H_
#define RIFFLE_TENSOR_TYPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "riffle/dtype.h"

namespace riffle {

inline constexpr int kMaxDimensions = 8;
// Far above any memory, and low enough that sums of sizes cannot overflow.
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 48;

// Lengths, outermost first.
using Shape = absl::InlinedVector<int64_t, 4>;

// "(2, 3)", as NumPy prints it.
std::string ToString(const Shape& shape);

// "indices[2, 0]", for the element at a flat position.
std::string ElementName(std::string_view name, const Shape& shape, int64_t position);

// Which elements of a quantized tensor share a scale and a zero point: all of them, each slice
// along an axis, or each run of `block_size` along it.
struct Quantization {
  std::optional<int64_t> axis;  // Not negative.
  int64_t block_size = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  Dtype dtype = Dtype::kFloat32;
  Shape shape;
  // For times only: NumPy's name for the unit, such as "ns".
  std::string time_unit;
  // If set, the elements are codes, and the bytes are laid out as tensor.proto says.
  std::optional<Quantization> quantization;

  // Whether the shape and unit are within the limits. The sizes below need that.
  absl::Status Validate() const;

  // Whether a tensor of this valid type has `given` bytes.
  absl::Status CheckBytes(int64_t given) const;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const;
  int64_t bytes() const;

  // "float32" or "datetime64[ns]".
  std::string dtype_name() const;

  TensorType WithShape(Shape other) const { return {dtype, std::move(other), time_unit}; }

  bool operator==(const TensorType&) const = default;
};

}  // namespace riffle

#endif  // RIFFLE_TENSOR_TYPE_H_
