#include "server/numbers.h"

#include <cmath>
#include <cstring>
#include <string>

#include "proto/status.h"
#include "proto/units.h"

namespace riffle::server {
namespace {

v1::Tensor::ContentsCase ListFor(Dtype dtype) {
  if (dtype == Dtype::kFloat32 || dtype == Dtype::kFloat64) return v1::Tensor::kFloats;
  switch (KindOf(dtype)) {
    case DtypeKind::kUnsigned:
      return v1::Tensor::kUints;
    case DtypeKind::kFloat:
    case DtypeKind::kComplex:
      return v1::Tensor::kData;
    default:
      return v1::Tensor::kInts;
  }
}

// Calls visit(Element(), list) with the C++ type of the dtype's elements, and its list.
template <class Visitor>
auto WithList(Dtype dtype, v1::Tensor& tensor, Visitor visit) {
  if (dtype == Dtype::kFloat32) return visit(float{}, *tensor.mutable_floats()->mutable_values());
  if (dtype == Dtype::kFloat64) return visit(double{}, *tensor.mutable_floats()->mutable_values());
  return WithUnsigned(WidthOf(dtype), [&]<class Unsigned>(Unsigned zero) {
    if (ListFor(dtype) == v1::Tensor::kUints) {
      return visit(zero, *tensor.mutable_uints()->mutable_values());
    }
    return visit(std::make_signed_t<Unsigned>{}, *tensor.mutable_ints()->mutable_values());
  });
}

}  // namespace

absl::Status PackNumbers(const TensorType& type, v1::Tensor& tensor) {
  if (!tensor.has_floats() && !tensor.has_ints() && !tensor.has_uints()) return absl::OkStatus();
  if (type.quantization)
    return Invalid("a quantized tensor takes its contents in the field \"data\"");
  if (tensor.contents_case() != ListFor(type.dtype)) {
    return Invalid("dtype ", type.dtype_name(), " takes its contents in the field \"",
                   v1::Tensor::descriptor()->FindFieldByNumber(ListFor(type.dtype))->name(), "\"");
  }
  std::string data;
  RETURN_IF_ERROR(WithList(type.dtype, tensor, [&]<class Element>(Element, const auto& list) {
    if (list.size() != type.elements()) {
      return Invalid("shape ", ToString(type.shape), " calls for ", type.elements(),
                     " numbers, but ", list.size(), " were given");
    }
    for (const auto number : list) {
      const auto element = static_cast<Element>(number);
      // Floats round, but nothing wraps or overflows.
      if (std::is_integral_v<Element> ? element != number
                                      : std::isinf(element) != std::isinf(number)) {
        return Invalid("number ", data.size() / sizeof element, " is ", number,
                       ", out of range for ", type.dtype_name());
      }
      data.append(reinterpret_cast<const char*>(&element), sizeof element);
    }
    return absl::OkStatus();
  }));
  tensor.set_data(std::move(data));
  return absl::OkStatus();
}

void UnpackNumbers(Dtype dtype, v1::Tensor& tensor) {
  if (ListFor(dtype) == v1::Tensor::kData || tensor.has_quantization()) return;
  const std::string data = std::move(*tensor.mutable_data());
  WithList(dtype, tensor, [&](auto element, auto& list) {
    for (size_t at = 0; at < data.size(); at += sizeof element) {
      std::memcpy(&element, &data[at], sizeof element);
      list.Add(element);
    }
  });
}

}  // namespace riffle::server
