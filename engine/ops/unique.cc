// The distinct elements of a tensor, or its distinct slices along an axis.

#include <algorithm>

#include "engine/ops/distinct.h"
#include "engine/ops/gather.h"
#include "engine/ops/runs.h"

namespace riffle::engine {
namespace {

// A key for each row, which orders and tells rows apart as their elements do. Neighbouring keys are
// joined into words, and the words are replaced by their ranks among the distinct ones, which are
// short enough to join again. Each round at least halves the data.
absl::StatusOr<Tensor> KeyOfEachRow(Context& context, Tensor keys, int64_t rows, int64_t columns) {
  for (int bits = 8 * WidthOf(keys.type.dtype);;) {
    const int per_word = 64 / bits;
    if (columns == 1) return keys.Reshaped({rows});
    if (per_word > 1) {
      const int64_t words = CeilDiv(columns, per_word);
      ASSIGN_OR_RETURN(Tensor joined, context.Allocate({Dtype::kUint64, {rows * words}}));
      RETURN_IF_ERROR(WithUnsigned(WidthOf(keys.type.dtype), [&]<class Bits>(Bits) {
        return context.ForEach(rows * words, JoinKeys<Bits>{{keys.data(), keys.type.dtype},
                                                            columns,
                                                            words,
                                                            per_word,
                                                            bits,
                                                            joined.data<uint64_t>()});
      }));
      keys = std::move(joined);
      columns = words;
      if (columns == 1) return keys;
    }
    if (rows * columns > int64_t{INT32_MAX} + 1)
      return Invalid("x has too many elements to compare its slices; the limit is 16 GiB");
    ASSIGN_OR_RETURN(const Distinct distinct,
                     FindDistinct(context, Flattened(keys),
                                  {.wants_inverse = true, .index_dtype = Dtype::kInt32}));
    keys = {{Dtype::kUint32, {rows * columns}}, distinct.inverse.buffer};
    bits = BitWidth(distinct.count | 1);
  }
}

absl::StatusOr<Tensor> KeyOfEachSlice(Context& context, const Tensor& x, const AxisSplit& split) {
  const int64_t columns = split.outer * split.inner;
  if (columns == 0 || split.length == 0) {
    // Slices of nothing are all equal.
    ASSIGN_OR_RETURN(Tensor zeros, context.Allocate({Dtype::kUint8, {split.length}}));
    RETURN_IF_ERROR(context.ForEach(split.length, Fill{WriteElements(zeros), 0}));
    return zeros;
  }
  Tensor rows = x;
  if (split.outer > 1) {
    // Two turns make [outer, length, inner] into [length, outer, inner].
    ASSIGN_OR_RETURN(rows, Transposed(context, rows, 1, split.outer, split.length * split.inner));
    ASSIGN_OR_RETURN(rows, Transposed(context, rows, split.length, split.inner, split.outer));
  }
  return KeyOfEachRow(context, std::move(rows), split.length, columns);
}

absl::StatusOr<Results> Unique(Context& context, const v1::Unique& step) {
  const Tensor& x = context.operand(step.x());
  RETURN_IF_ERROR(OrderOf(x).status());
  DistinctOptions options{.sorted = !step.unsorted(),
                          .wants_values = context.wants("values"),
                          .wants_firsts = context.wants("indices"),
                          .wants_inverse = context.wants("inverse_indices"),
                          .wants_counts = context.wants("counts")};
  Distinct distinct;
  if (step.has_axis()) {
    ASSIGN_OR_RETURN(const AxisSplit split, SplitAt(x.type.shape, step.axis()));
    ASSIGN_OR_RETURN(options.index_dtype, IndexDtype(step.int32_indices(), split.length));
    options.wants_firsts |= std::exchange(options.wants_values, false);
    ASSIGN_OR_RETURN(const Tensor keys, KeyOfEachSlice(context, x, split));
    ASSIGN_OR_RETURN(distinct, FindDistinct(context, keys, options));
    if (context.wants("values")) {
      ASSIGN_OR_RETURN(distinct.values, TakeSlices(context, x, distinct.firsts, split));
    }
  } else {
    ASSIGN_OR_RETURN(options.index_dtype, IndexDtype(step.int32_indices(), x.type.elements()));
    ASSIGN_OR_RETURN(distinct, FindDistinct(context, Flattened(x), options));
    distinct.inverse.type.shape = x.type.shape;
  }
  return Results{distinct.values, distinct.firsts, distinct.inverse, distinct.counts};
}

const bool kHasUnique = Register(Unique, {"values", "indices", "inverse_indices", "counts"});

}  // namespace
}  // namespace riffle::engine
