// Stable sorts: of values, of indices, of a payload by keys, and of rows by several keys.

#include "engine/ops/sort.h"

#include "engine/ops/gather.h"
#include "proto/status.h"

namespace riffle::engine {

absl::StatusOr<Sorted> SortSegments(Context& context, const Tensor& x, const Segments& segments,
                                    KeyOrder order, bool wants_values,
                                    std::optional<Dtype> index_dtype) {
  Sorted sorted{{x.type}, {{index_dtype.value_or(Dtype::kInt64), x.type.shape}}};
  if (index_dtype) {
    ASSIGN_OR_RETURN(sorted.indices, context.Allocate(sorted.indices.type));
  }
  if (!segments.ragged && segments.length == 1) {
    if (wants_values) sorted.values = x;
    RETURN_IF_ERROR(
        context.ForEach(index_dtype ? segments.count : 0, Fill{WriteElements(sorted.indices), 0}));
    return sorted;
  }
  if (wants_values) {
    ASSIGN_OR_RETURN(sorted.values, context.Allocate(sorted.values.type));
  }
  if (x.type.elements() == 0) return sorted;
  RETURN_IF_ERROR(context.backend().Sort({.keys = x.data(),
                                          .order = order,
                                          .segments = segments,
                                          .wants_values = wants_values,
                                          .wants_indices = index_dtype.has_value(),
                                          .values = sorted.values.data(),
                                          .indices = WriteIndices(sorted.indices)}));
  return sorted;
}

absl::StatusOr<Sorted> SortRuns(Context& context, const Tensor& x, const Runs& runs, KeyOrder order,
                                bool wants_values, std::optional<Dtype> index_dtype) {
  Sorted sorted;
  {
    ASSIGN_OR_RETURN(const Tensor keys, runs.Arrange(context, x));
    const Shape shape = runs.ShapeWith(runs.segments().length);
    ASSIGN_OR_RETURN(sorted, SortSegments(context, keys.Reshaped(shape), runs.segments(), order,
                                          wants_values, index_dtype));
  }
  ASSIGN_OR_RETURN(sorted.values, runs.Restore(context, sorted.values));
  ASSIGN_OR_RETURN(sorted.indices, runs.Restore(context, sorted.indices));
  return sorted;
}

absl::StatusOr<Sorted> SortColumn(Context& context, const Tensor& x, KeyOrder order,
                                  bool wants_values, std::optional<Dtype> index_dtype) {
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, {}));
  return SortRuns(context, x, runs, order, wants_values, index_dtype);
}

absl::StatusOr<std::vector<Tensor>> KeyColumns(const Context& context, const Values& keys) {
  if (keys.empty()) return Invalid("there are no keys; give at least one");
  std::vector<Tensor> columns;
  const Shape& first = context.operand(keys[0]).type.shape;
  for (const v1::Value& key : keys) {
    const Shape& shape = context.operand(key).type.shape;
    RETURN_IF_ERROR(CheckOneAxis(Text("key ", columns.size()), context.operand(key)));
    if (shape != first && context.lengths_are_exact())
      return Invalid("key ", columns.size(), " has length ", shape[0], ", but key 0 has ",
                     first[0]);
    columns.push_back(context.operand(key).Reshaped(first));
  }
  return columns;
}

// Stable sorts by one key after another, the foremost last.
absl::StatusOr<Sorted> SortRows(Context& context, std::span<const Tensor> columns,
                                std::span<const KeyOrder> orders, bool wants_foremost,
                                Dtype index_dtype) {
  Sorted rows;
  for (size_t i = columns.size(); i-- > 0;) {
    Tensor key = columns[i];
    if (rows.indices) {
      ASSIGN_OR_RETURN(key, GatherAlong(context, key, rows.indices, 0));
    }
    const Dtype dtype = rows.indices ? NarrowestIndexDtype(key.type.elements()) : index_dtype;
    ASSIGN_OR_RETURN(Sorted sorted,
                     SortColumn(context, key, orders[i], i == 0 && wants_foremost, dtype));
    if (rows.indices) {
      ASSIGN_OR_RETURN(sorted.indices, GatherAlong(context, rows.indices, sorted.indices, 0));
    }
    rows = std::move(sorted);
  }
  return rows;
}

namespace {

absl::StatusOr<Results> Sort(Context& context, const v1::Sort& step) {
  const Tensor& x = context.operand(step.x());
  ASSIGN_OR_RETURN(const KeyOrder order, OrderOf(x, step.descending(), step.nans_first()));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, step.along()));
  std::optional<Dtype> index_dtype;
  if (context.wants("indices")) {
    ASSIGN_OR_RETURN(index_dtype, IndexDtype(step.int32_indices(), runs.segments().length));
  }
  ASSIGN_OR_RETURN(Sorted sorted,
                   SortRuns(context, x, runs, order, context.wants("values"), index_dtype));
  return Results{std::move(sorted.values), std::move(sorted.indices)};
}

absl::StatusOr<Results> SortByKey(Context& context, const v1::SortByKey& step) {
  const Tensor& keys = context.operand(step.keys());
  const Tensor& values = context.operand(step.values());
  if (keys.type.shape != values.type.shape &&
      (context.lengths_are_exact() || keys.type.rank() != values.type.rank())) {
    return Invalid("values has shape ", ToString(values.type.shape), "; it must be that of keys, ",
                   ToString(keys.type.shape));
  }
  ASSIGN_OR_RETURN(const KeyOrder order, OrderOf(keys, step.descending(), step.nans_first()));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, keys.type.shape, step.along()));
  std::optional<Dtype> index_dtype;
  if (context.wants("values")) index_dtype = NarrowestIndexDtype(runs.segments().length);
  ASSIGN_OR_RETURN(Sorted sorted,
                   SortRuns(context, keys, runs, order, context.wants("keys"), index_dtype));
  Results results = {std::move(sorted.values)};
  if (index_dtype) {
    ASSIGN_OR_RETURN(results.emplace_back(),
                     GatherAlong(context, values.Reshaped(sorted.indices.type.shape),
                                 sorted.indices, runs.axis()));
  }
  return results;
}

absl::StatusOr<Results> SortedOrder(Context& context, const v1::SortedOrder& step) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> columns, KeyColumns(context, step.keys()));
  if (!step.descending().empty() && step.descending_size() != step.keys_size()) {
    return Invalid("descending has ", step.descending_size(),
                   " entries; it must have one for each of the ", step.keys_size(), " keys");
  }
  std::vector<KeyOrder> orders;
  for (int i = 0; i < step.keys_size(); ++i) {
    const bool descending = !step.descending().empty() && step.descending(i);
    ASSIGN_OR_RETURN(orders.emplace_back(), OrderOf(columns[i], descending, step.nans_first()));
  }
  ASSIGN_OR_RETURN(const Dtype dtype, IndexDtype(step.int32_indices(), columns[0].type.elements()));
  ASSIGN_OR_RETURN(Sorted rows,
                   SortRows(context, columns, orders, /*wants_foremost=*/false, dtype));
  return Results{std::move(rows.indices)};
}

const bool kHasSort = Register(Sort, {"values", "indices"}) &&
                      Register(SortByKey, {"keys", "values"}) && Register(SortedOrder, {"indices"});

}  // namespace
}  // namespace riffle::engine
