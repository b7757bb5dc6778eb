#include "proto/quantized_layout.h"

#include <algorithm>
#include <array>

#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle {
namespace {

constexpr std::array kCodeDtypes = {Dtype::kInt4, Dtype::kUint4, Dtype::kInt8, Dtype::kUint8,
                                    Dtype::kInt32};

bool IsFourBit(Dtype dtype) { return dtype == Dtype::kInt4 || dtype == Dtype::kUint4; }

absl::Status NoCodeDtype(std::string_view name) {
  return Invalid("dtype is ", Quote(name), "; codes must be int4, uint4, int8, uint8 or int32");
}

}  // namespace

CodeType::CodeType(Dtype dtype)
    : bits(IsFourBit(dtype) ? 4 : 8 * WidthOf(dtype)),
      is_float(KindOf(dtype) == DtypeKind::kFloat) {
  const int64_t codes = int64_t{1} << bits;
  least = static_cast<int32_t>(KindOf(dtype) == DtypeKind::kUnsigned ? 0 : -codes / 2);
  greatest = static_cast<int32_t>(least + codes - 1);
}

std::string CodeType::Describe() const { return Text("an integer from ", least, " to ", greatest); }

QuantizedLayout::QuantizedLayout(const TensorType& type) {
  const auto [axis, block_size] = type.quantization.value_or(Quantization{});
  if (axis) {
    const int64_t length = type.shape[*axis];
    scale_shape = block_size > 0 ? type.shape : Shape{length};
    if (block_size > 0 && length > 0) scale_shape[*axis] = (length - 1) / block_size + 1;
    scale_count = TensorType{.shape = scale_shape}.elements();
  }
  const CodeType code(type.dtype);
  zero_point_dtype = code.bits == 32  ? Dtype::kInt32
                     : code.least < 0 ? Dtype::kInt8
                                      : Dtype::kUint8;
  packed_bytes = CeilDiv(type.elements() * code.bits, 8);
  scales_at = RoundUp(packed_bytes, 16);
  zero_points_at = scales_at + scale_count * int64_t{sizeof(float)};
  bytes = zero_points_at + scale_count * WidthOf(zero_point_dtype);
}

absl::Status CheckQuantization(const TensorType& type) {
  if (!type.quantization) {
    if (!IsFourBit(type.dtype)) return absl::OkStatus();
    return Invalid("dtype ", NameOf(type.dtype), " is only for the codes of a quantized tensor");
  }
  if (!std::ranges::contains(kCodeDtypes, type.dtype)) return NoCodeDtype(NameOf(type.dtype));
  const auto& [axis, block_size] = *type.quantization;
  if (axis && (*axis < 0 || *axis >= type.rank()))
    return Invalid("axis is ", *axis, ", but the shape is ", ToString(type.shape));
  if (block_size < 0 || (block_size > 0 && !axis))
    return Invalid("block_size is ", block_size, "; it must be positive, and have an axis");
  return absl::OkStatus();
}

absl::StatusOr<TensorType> QuantizedType(std::string_view dtype, const Shape& shape,
                                         std::optional<int64_t> axis,
                                         std::optional<int64_t> block_size) {
  const std::optional<Dtype> named = DtypeNamed(dtype);
  if (!named) return NoCodeDtype(dtype);
  if (block_size && *block_size < 1)
    return Invalid("block_size is ", *block_size, "; it must be positive");
  if (block_size && !axis) axis = -1;
  if (axis && *axis < 0 && *axis >= -std::ssize(shape)) *axis += std::ssize(shape);
  TensorType type{*named, shape, "", Quantization{axis, block_size.value_or(0)}};
  RETURN_IF_ERROR(type.Validate());
  return type;
}

}  // namespace riffle
