// Checks that many operations share. Each error names the argument, its value and what is right.

#ifndef RIFFLE_ENGINE_OPS_ARGUMENTS_H_
#define RIFFLE_ENGINE_OPS_ARGUMENTS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/operation.h"

namespace riffle::engine {

// A shape as the lengths before, along and after one axis.
struct AxisSplit {
  int axis = 0;
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

// A negative axis counts from the last.
absl::StatusOr<AxisSplit> SplitAt(const Shape& shape, int64_t axis);

inline int64_t ElementsOf(const Shape& shape) { return TensorType{.shape = shape}.elements(); }

inline Tensor Flattened(const Tensor& x) { return x.Reshaped({x.type.elements()}); }

absl::StatusOr<KeyOrder> OrderOf(const Tensor& keys, bool descending = false,
                                 bool nans_first = false);

// The enumerator that has the place of `given` among the names. The first is the default.
absl::StatusOr<int> PlaceAmong(std::string_view name, std::string_view given,
                               std::initializer_list<std::string_view> names);
template <class Enum>
absl::StatusOr<Enum> Choose(std::string_view name, std::string_view given,
                            std::initializer_list<std::string_view> names) {
  ASSIGN_OR_RETURN(const int place, PlaceAmong(name, given, names));
  return static_cast<Enum>(place);
}

absl::StatusOr<IntegerReader> ReadIntegers(std::string_view name, const Tensor& tensor);

// The dtype for indices below `length`.
absl::StatusOr<Dtype> IndexDtype(bool int32, int64_t length);

// For indices that only this plan sees.
inline Dtype NarrowestIndexDtype(int64_t length) {
  return length - 1 <= INT32_MAX ? Dtype::kInt32 : Dtype::kInt64;
}

inline IntegerReader ReadIndices(const Tensor& indices) {
  return {indices.data(), WidthOf(indices.type.dtype)};
}

inline ElementReader ReadElements(const Tensor& x) { return {x.data(), ElementType(x.type.dtype)}; }
inline ElementWriter WriteElements(const Tensor& x) { return {x.data(), WidthOf(x.type.dtype)}; }

// Fails unless x has the other's dtype.
absl::Status CheckSameDtype(std::string_view name, const Tensor& x, std::string_view other_name,
                            const Tensor& other);

absl::Status CheckOneAxis(std::string_view name, const Tensor& x);

// Fails for times and complex numbers.
absl::Status CheckReal(std::string_view name, const Tensor& x);

// As float32 if that holds every value of its dtype, or if `narrow`; otherwise as float64.
absl::StatusOr<Tensor> AsReals(Context& context, std::string_view name, const Tensor& x,
                               bool narrow = false);

// Calls `visit` with a pointer to those.
template <class Visitor>
absl::Status WithReals(Context& context, std::string_view name, const Tensor& x, Visitor visit) {
  ASSIGN_OR_RETURN(const Tensor reals, AsReals(context, name, x));
  if (reals.type.dtype == Dtype::kFloat32) return visit(reals.data<const float>());
  return visit(reals.data<const double>());
}

inline IndexWriter WriteIndices(const Tensor& indices) {
  return {indices.data(), WidthOf(indices.type.dtype)};
}

// An element as text, fetched from the device.
absl::StatusOr<std::string> NumberAt(Context& context, const Tensor& tensor, int64_t position);

// The error that says what an element is, and what it must be.
absl::Status BadElement(Context& context, std::string_view name, const Tensor& tensor,
                        int64_t position, std::string_view must_be);

// That error for the first element outside the interval, if any is.
absl::Status CheckElements(Context& context, std::string_view name, const Tensor& tensor,
                           Interval allowed, std::string_view must_be);

inline absl::Status CheckWeights(Context& context, const Tensor& weights) {
  return CheckElements(context, "weights", weights, {.least = 0}, "finite, and not negative");
}

// Fails, naming the first offender, unless every index is from -length to length - 1.
absl::Status CheckIndices(Context& context, const Tensor& indices, int64_t length);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_ARGUMENTS_H_
