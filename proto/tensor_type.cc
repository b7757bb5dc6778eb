#include "riffle/tensor_type.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "proto/quantized_layout.h"
#include "proto/status.h"
#include "proto/text.h"

namespace riffle {
namespace {

constexpr size_t kMaxTimeUnitBytes = 16;

}  // namespace

std::string ToString(const Shape& shape) {
  return absl::StrCat("(", absl::StrJoin(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

std::string ElementName(std::string_view name, const Shape& shape, int64_t position) {
  if (shape.empty()) return std::string(name);
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return Text(name, "[", absl::StrJoin(index, ", "), "]");
}

absl::Status TensorType::Validate() const {
  if (shape.size() > kMaxDimensions) {
    return Invalid("a shape has ", shape.size(), " dimensions; the limit is ", kMaxDimensions);
  }
  // Zeros are passed over, so that no product of some of the lengths overflows either.
  int64_t size = WidthOf(dtype);
  for (const int64_t length : shape) {
    if (length < 0) return Invalid("shape ", ToString(shape), " has a negative length");
    if (__builtin_mul_overflow(size, std::max<int64_t>(length, 1), &size) ||
        size > kMaxTensorBytes) {
      return Invalid("shape ", ToString(shape), " overflows the limit of ",
                     FormatBytes(kMaxTensorBytes), " for a tensor");
    }
  }
  RETURN_IF_ERROR(CheckQuantization(*this));
  if (time_unit.empty()) return absl::OkStatus();
  if (KindOf(dtype) != DtypeKind::kTime) {
    return Invalid("time_unit is ", Quote(time_unit), ", but ", NameOf(dtype), " takes none");
  }
  if (time_unit.size() > kMaxTimeUnitBytes ||
      !std::ranges::all_of(time_unit, absl::ascii_isalnum)) {
    return Invalid("time_unit is ", Quote(time_unit), "; expected a unit such as \"ns\" or \"D\"");
  }
  return absl::OkStatus();
}

absl::Status TensorType::CheckBytes(int64_t given) const {
  if (given == bytes()) return absl::OkStatus();
  return Invalid(dtype_name(), " of shape ", ToString(shape), " has ", bytes(), " bytes, but ",
                 given, " were given");
}

int64_t TensorType::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

int64_t TensorType::bytes() const {
  return quantization ? QuantizedLayout(*this).bytes : elements() * WidthOf(dtype);
}

std::string TensorType::dtype_name() const {
  return time_unit.empty() ? std::string(NameOf(dtype)) : Text(NameOf(dtype), "[", time_unit, "]");
}

}  // namespace riffle
