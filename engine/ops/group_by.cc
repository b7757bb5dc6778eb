// Rows in the order of their keys, and where each run of equal keys starts.

#include <vector>

#include "engine/ops/distinct.h"
#include "engine/ops/gather.h"
#include "engine/ops/sort.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Results> GroupBy(Context& context, const v1::GroupBy& step) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> columns, KeyColumns(context, step.keys()));
  std::vector<KeyOrder> orders;
  for (const Tensor& column : columns) {
    ASSIGN_OR_RETURN(orders.emplace_back(), OrderOf(column));
  }
  const int64_t length = columns[0].type.elements();
  ASSIGN_OR_RETURN(const Dtype index_dtype, IndexDtype(step.int32_indices(), length));
  ASSIGN_OR_RETURN(Sorted rows,
                   SortRows(context, columns, orders, context.wants("offsets"), index_dtype));
  if (!context.wants("offsets")) return Results{std::move(rows.indices)};

  ASSIGN_OR_RETURN(Marked starts, MarkGroupStarts(context, std::exchange(rows.values, {})));
  for (const Tensor& column : std::span(columns).subspan(1)) {
    ASSIGN_OR_RETURN(const Tensor sorted, GatherAlong(context, column, rows.indices, 0));
    ASSIGN_OR_RETURN(starts, MarkGroupStarts(context, sorted, starts.marks()));
  }
  ASSIGN_OR_RETURN(const int64_t groups, starts.Count(context, length));
  ASSIGN_OR_RETURN(const Tensor offsets, starts.List(context, groups, Dtype::kInt64));
  return Results{std::move(rows.indices), offsets.Reshaped({groups + 1})};
}

const bool kHasGroupBy = Register(GroupBy, {"order", "offsets"});

}  // namespace
}  // namespace riffle::engine
