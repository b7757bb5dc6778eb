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

inline Tensor Flattened(const Tensor& x) { return x.Reshaped({x.type.elements()}); }

absl::StatusOr<KeyOrder> OrderOf(const Tensor& keys, bool descending, bool nans_first);

absl::StatusOr<IntegerReader> ReadIntegers(std::string_view name, const Tensor& tensor);

// The dtype for indices below `length`.
absl::StatusOr<Dtype> IndexDtype(bool int32, int64_t length);

inline IndexWriter WriteIndices(const Tensor& indices) {
  return {indices.data(), WidthOf(indices.type.dtype)};
}

// "indices[2, 0]", for the element at a flat position.
std::string ElementName(std::string_view name, const Shape& shape, int64_t position);

// An integer tensor's element in decimal, fetched from the device.
absl::StatusOr<std::string> IntegerAt(Context& context, const Tensor& tensor, int64_t position);

// Fails, naming the first offender, unless every index is from -length to length - 1.
absl::StatusOr<IntegerReader> CheckIndices(Context& context, const Tensor& indices, int64_t length);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_ARGUMENTS_H_
