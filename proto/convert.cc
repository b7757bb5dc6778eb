#include "proto/convert.h"

#include <google/protobuf/wire_format_lite.h>

#include "proto/status.h"

namespace riffle {

static_assert(static_cast<int>(Dtype::kUint4) == v1::Dtype_MAX);

absl::StatusOr<TensorType> TypeOf(const v1::Tensor& tensor) {
  if (tensor.dtype() == v1::DTYPE_UNSPECIFIED || !v1::Dtype_IsValid(tensor.dtype())) {
    return Invalid("dtype is ", static_cast<int>(tensor.dtype()),
                   "; expected one of riffle.v1.Dtype, such as DTYPE_FLOAT32");
  }
  TensorType type{static_cast<Dtype>(tensor.dtype()),
                  Shape(tensor.shape().begin(), tensor.shape().end()), tensor.time_unit()};
  if (tensor.has_quantization()) {
    const v1::Quantization& given = tensor.quantization();
    type.quantization = {given.has_axis() ? std::optional(given.axis()) : std::nullopt,
                         given.block_size()};
  }
  RETURN_IF_ERROR(type.Validate());
  return type;
}

bool IsUtf8(const std::string& text) {
  using google::protobuf::internal::WireFormatLite;
  return WireFormatLite::VerifyUtf8String(text.data(), static_cast<int>(text.size()),
                                          WireFormatLite::SERIALIZE, "name");
}

void SetType(const TensorType& type, v1::Tensor& tensor) {
  tensor.set_dtype(static_cast<v1::Dtype>(type.dtype));
  tensor.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
  if (!type.time_unit.empty()) tensor.set_time_unit(type.time_unit);
  if (!type.quantization) return;
  tensor.mutable_quantization()->set_block_size(type.quantization->block_size);
  if (type.quantization->axis) tensor.mutable_quantization()->set_axis(*type.quantization->axis);
}

}  // namespace riffle
