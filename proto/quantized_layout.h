// Where a quantized tensor's parts lie in its bytes, and what they may hold.

#ifndef RIFFLE_PROTO_QUANTIZED_LAYOUT_H_
#define RIFFLE_PROTO_QUANTIZED_LAYOUT_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "riffle/tensor_type.h"

namespace riffle {

// Bits a code, and their range. float32 stands for numbers that are not quantized.
struct CodeType {
  CodeType() = default;
  explicit CodeType(Dtype dtype);

  // "an integer from -8 to 7".
  std::string Describe() const;

  int bits = 32;
  bool is_float = true;
  int32_t least = 0;
  int32_t greatest = 0;
};

inline constexpr double kLeastScale = std::numeric_limits<float>::denorm_min();
inline constexpr double kGreatestScale = std::numeric_limits<float>::max();
inline constexpr std::string_view kGoodScale = "positive and finite as a float32";

// For a valid type.
struct QuantizedLayout {
  explicit QuantizedLayout(const TensorType& type);

  Shape scale_shape;
  int64_t scale_count = 1;
  Dtype zero_point_dtype;
  int64_t packed_bytes;
  int64_t scales_at;
  int64_t zero_points_at;
  int64_t bytes;
};

// The part of `TensorType::Validate` that concerns codes.
absl::Status CheckQuantization(const TensorType& type);

// A valid type, from arguments as users give them.
absl::StatusOr<TensorType> QuantizedType(std::string_view dtype, const Shape& shape,
                                         std::optional<int64_t> axis,
                                         std::optional<int64_t> block_size);

}  // namespace riffle

#endif  // RIFFLE_PROTO_QUANTIZED_LAYOUT_H_
