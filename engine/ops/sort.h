// Sorts, for the operations that build on them.

#ifndef RIFFLE_ENGINE_OPS_SORT_H_
#define RIFFLE_ENGINE_OPS_SORT_H_

#include <optional>
#include <span>
#include <vector>

#include "engine/operation.h"
#include "engine/ops/runs.h"

namespace riffle::engine {

struct Sorted {
  Tensor values;
  Tensor indices;
};

// For segments that lie end to end. With no `index_dtype`, there are no indices.
absl::StatusOr<Sorted> SortSegments(Context& context, const Tensor& x, const Segments& segments,
                                    KeyOrder order, bool wants_values,
                                    std::optional<Dtype> index_dtype);

// The same for runs along any axis.
absl::StatusOr<Sorted> SortRuns(Context& context, const Tensor& x, const Runs& runs, KeyOrder order,
                                bool wants_values, std::optional<Dtype> index_dtype);

// The same along the last axis.
absl::StatusOr<Sorted> SortColumn(Context& context, const Tensor& x, KeyOrder order,
                                  bool wants_values, std::optional<Dtype> index_dtype);

// Checks that there are some keys, all 1-D and of one length.
absl::StatusOr<std::vector<Tensor>> KeyColumns(const Context& context, const Values& keys);

// By several columns. The values are those of the first, which is foremost.
absl::StatusOr<Sorted> SortRows(Context& context, std::span<const Tensor> columns,
                                std::span<const KeyOrder> orders, bool wants_foremost,
                                Dtype index_dtype);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_SORT_H_
