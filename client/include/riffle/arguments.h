// What operations take and give. docs/operations.md says what each one means.

#ifndef RIFFLE_ARGUMENTS_H_
#define RIFFLE_ARGUMENTS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "riffle/tensor.h"

namespace riffle {

// A result of one of a plan's steps.
struct Value {
  uint64_t plan_id = 0;
  int step = 0;
  std::string result;
};

using Operand = std::variant<Tensor, Value>;

// One number for all the rows, or a tensor with one for each.
using Parameter = std::variant<int64_t, double, Tensor, Value>;

// An axis, negative from the last; or, as `kFlat`, the whole tensor in row-major order.
using Axis = std::optional<int64_t>;
inline constexpr Axis kFlat = std::nullopt;

enum class Nans : uint8_t { kLast, kFirst };
enum class IndexDtype : uint8_t { kInt64, kInt32 };

struct TopKOptions {
  int64_t k = 1;
  Axis axis = -1;
  bool largest = true;
  // If false, results come in index order.
  bool sorted = true;
  Nans nans = Nans::kLast;
  // n + 1 non-decreasing positions, from 0 to the length, split a 1-D input into segments. A short
  // segment gives all it has, and indices are positions in the whole input.
  std::optional<Operand> offsets;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct KthOptions {
  // From 1; negative to count from the largest.
  int64_t k = 1;
  Axis axis = -1;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct SortOptions {
  Axis axis = -1;
  bool descending = false;
  Nans nans = Nans::kLast;
  // As in TopKOptions.
  std::optional<Operand> offsets;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct SortedOrderOptions {
  // One for each key; or none, for all ascending.
  std::vector<bool> descending;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

enum class Side : uint8_t { kLeft, kRight };

struct SearchSortedOptions {
  // Whether to go before or after equal elements.
  Side side = Side::kLeft;
  // The order that the sorted tensor is in.
  bool descending = false;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct MedianOptions {
  Axis axis = kFlat;
  // If false, a NaN makes its run's result NaN.
  bool skip_nans = false;
  std::optional<Operand> offsets;
};

// As NumPy's. The two that interpolate give float64, except for times.
enum class QuantileMethod : uint8_t { kLinear, kLower, kHigher, kNearest, kMidpoint, kInvertedCdf };
inline constexpr std::array kQuantileMethodNames = {"linear",  "lower",    "higher",
                                                    "nearest", "midpoint", "inverted_cdf"};

struct QuantileOptions {
  Axis axis = kFlat;
  QuantileMethod method = QuantileMethod::kLinear;
  bool skip_nans = false;
  std::optional<Operand> offsets;
  // For kInvertedCdf: in the input's shape, or 1-D along the axis.
  std::optional<Operand> weights;
};

struct ThresholdOptions {
  // Both are inclusive. A double is first rounded to the input's dtype, if that is a float.
  std::optional<Parameter> low;
  std::optional<Parameter> high;
  Axis axis = -1;
  std::optional<Operand> offsets;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct UniqueOptions {
  // If false, in the order of first occurrence.
  bool sorted = true;
  // Whole slices along this axis are compared.
  Axis axis = kFlat;
  // What is not wanted costs nothing.
  bool indices = true;
  bool inverse_indices = true;
  bool counts = true;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct LookupOptions {
  int64_t missing = -1;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

// The same seed gives the same draws on every device, and in every release.
struct Draws {
  // Without one, each call takes a new one from the system.
  std::optional<Parameter> seed;
  // Numbers independent batches under one seed, from 0 to 2^32 - 1.
  int64_t stream = 0;
};

struct MultinomialOptions {
  int64_t n = 1;
  bool replace = true;
  std::optional<Operand> offsets;
  Draws draws;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

// Applied in this order.
struct LogitsOptions {
  // By default 1. At 0, the first of the best is picked.
  std::optional<Parameter> temperature;
  std::optional<Parameter> top_k;
  std::optional<Parameter> top_p;
  Draws draws;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct TileOptions {
  int64_t parts = 2;
  std::optional<Parameter> max_innermost;
  // An earlier result, which is repaired to fit in place of a draw.
  std::optional<Operand> decision;
  Draws draws;
};

struct CandidateOptions {
  // Replayed in place of a draw.
  std::optional<Parameter> decision;
  Draws draws;
};

enum class Rounding : uint8_t { kEven, kAway };

// See quantized.h.
struct QuantizeOptions {
  // int4, uint4, int8, uint8 or int32; or, for an elementwise result, float32.
  Dtype dtype = Dtype::kInt8;
  // Without it, each scale is fitted to its numbers' range, and so is an unsigned zero point.
  std::optional<Parameter> scale;
  std::optional<Parameter> zero_point;
  // A scale for each slice along this axis, or for each block along it; by default the last.
  std::optional<int64_t> axis;
  std::optional<int64_t> block_size;
  // Where halves go: to the even code, or away from zero.
  Rounding rounding = Rounding::kEven;
};

// T is Value in a plan, and Tensor from a client.
template <class T>
struct Selected {
  T values;
  T indices;
  // Where each segment's results start: from a threshold, or if the input had offsets.
  std::optional<T> offsets;
};

template <class T>
struct Keyed {
  T keys;
  T values;
};

template <class T>
struct Distinct {
  T values;
  // Of their first occurrences.
  std::optional<T> indices;
  // Which of the values each element is.
  std::optional<T> inverse_indices;
  std::optional<T> counts;
};

template <class T>
struct Groups {
  // The rows in key order.
  T order;
  // Where each group starts in that, and then the length.
  T offsets;
};

template <class T>
struct Decided {
  T value;
  // Its position among the candidates.
  T decision;
};

}  // namespace riffle

#endif  // RIFFLE_ARGUMENTS_H_
