#include "engine/ops/arguments.h"

#include "absl/strings/str_join.h"
#include "proto/status.h"

namespace riffle::engine {

absl::StatusOr<AxisSplit> SplitAt(const Shape& shape, int64_t axis) {
  const int64_t rank = std::ssize(shape);
  if (rank == 0) return Invalid("axis is ", axis, ", but a scalar has no axes");
  if (axis < -rank || axis >= rank) {
    return Invalid("axis is ", axis, "; for shape ", ToString(shape), " it must be from ", -rank,
                   " to ", rank - 1);
  }
  AxisSplit split{.axis = static_cast<int>(axis < 0 ? axis + rank : axis)};
  split.length = shape[split.axis];
  for (int i = 0; i < split.axis; ++i) split.outer *= shape[i];
  for (int i = split.axis + 1; i < rank; ++i) split.inner *= shape[i];
  return split;
}

absl::StatusOr<KeyOrder> OrderOf(const Tensor& keys, bool descending, bool nans_first) {
  if (KindOf(keys.type.dtype) == DtypeKind::kComplex) {
    return Invalid("dtype ", keys.type.dtype_name(),
                   " has no order; keys must be bools, integers, floats or times");
  }
  return KeyOrder{keys.type.dtype, descending, nans_first};
}

absl::StatusOr<int> PlaceAmong(std::string_view name, std::string_view given,
                               std::initializer_list<std::string_view> names) {
  const auto* found = given.empty() ? names.begin() : std::ranges::find(names, given);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  return Invalid(name, " is ", Quote(given), "; it must be one of ",
                 absl::StrJoin(names, ", ", absl::StreamFormatter()));
}

absl::StatusOr<IntegerReader> ReadIntegers(std::string_view name, const Tensor& tensor) {
  const Dtype dtype = tensor.type.dtype;
  if (!IsInteger(dtype)) {
    return Invalid(name, " has dtype ", tensor.type.dtype_name(), "; it must be an integer dtype");
  }
  return IntegerReader{tensor.data(), WidthOf(dtype), KindOf(dtype) == DtypeKind::kSigned};
}

absl::StatusOr<Dtype> IndexDtype(bool int32, int64_t length) {
  if (!int32) return Dtype::kInt64;
  if (length - 1 <= INT32_MAX) return Dtype::kInt32;
  return Invalid("index_dtype is int32, but indices go up to ", length - 1, "; use int64");
}

absl::Status CheckSameDtype(std::string_view name, const Tensor& x, std::string_view other_name,
                            const Tensor& other) {
  if (x.type.dtype == other.type.dtype && x.type.time_unit == other.type.time_unit)
    return absl::OkStatus();
  return Invalid(name, " has dtype ", x.type.dtype_name(), "; it must be that of ", other_name,
                 ", ", other.type.dtype_name());
}

absl::Status CheckOneAxis(std::string_view name, const Tensor& x) {
  if (x.type.rank() == 1) return absl::OkStatus();
  return Invalid(name, " has shape ", ToString(x.type.shape), "; it must be 1-D");
}

absl::Status CheckReal(std::string_view name, const Tensor& x) {
  const DtypeKind kind = KindOf(x.type.dtype);
  if (kind != DtypeKind::kComplex && kind != DtypeKind::kTime) return absl::OkStatus();
  return Invalid(name, " has dtype ", x.type.dtype_name(), "; it must be a float or an integer");
}

absl::StatusOr<Tensor> AsReals(Context& context, std::string_view name, const Tensor& x,
                               bool narrow) {
  RETURN_IF_ERROR(CheckReal(name, x));
  narrow |= WidthOf(x.type.dtype) < 4 || x.type.dtype == Dtype::kFloat32;
  const Dtype dtype = narrow ? Dtype::kFloat32 : Dtype::kFloat64;
  if (x.type.dtype == dtype) return x;
  ASSIGN_OR_RETURN(Tensor reals, context.Allocate({dtype, x.type.shape}));
  RETURN_IF_ERROR(
      context.ForEach(x.type.elements(), ToReal{ReadElements(x), WriteElements(reals)}));
  return reals;
}

absl::StatusOr<std::string> NumberAt(Context& context, const Tensor& tensor, int64_t position) {
  const ElementType type(tensor.type.dtype);
  ASSIGN_OR_RETURN(const uint64_t bits,
                   context.backend().Read(tensor.data() + position * type.width, type.width));
  return NumberText(type, bits);
}

absl::Status BadElement(Context& context, std::string_view name, const Tensor& tensor,
                        int64_t position, std::string_view must_be) {
  ASSIGN_OR_RETURN(const std::string value, NumberAt(context, tensor, position));
  return Invalid(ElementName(name, tensor.type.shape, position), " is ", value, "; it must be ",
                 must_be);
}

absl::Status CheckElements(Context& context, std::string_view name, const Tensor& tensor,
                           Interval allowed, std::string_view must_be) {
  ASSIGN_OR_RETURN(
      const auto bad,
      context.FindFirst(tensor.type.elements(), OutsideInterval{ReadElements(tensor), allowed}));
  return bad ? BadElement(context, name, tensor, *bad, must_be) : absl::OkStatus();
}

absl::Status CheckIndices(Context& context, const Tensor& indices, int64_t length) {
  ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("indices", indices));
  ASSIGN_OR_RETURN(const std::optional<int64_t> bad,
                   context.FindFirst(indices.type.elements(), IndexOutOfRange{reader, length}));
  if (!bad) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string value, NumberAt(context, indices, *bad));
  return Invalid(ElementName("indices", indices.type.shape, *bad), " is ", value,
                 ", out of range for an axis of length ", length);
}

}  // namespace riffle::engine
