// Stable sorts: of values, of indices, of a payload by keys, and of rows by several keys.

#include <optional>

#include "engine/operation.h"
#include "engine/ops/gather.h"
#include "engine/ops/runs.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

struct Sorted {
  Tensor values;
  Tensor indices;
};

// With no `index_dtype`, there are no indices.
absl::StatusOr<Sorted> SortRuns(Context& context, const Tensor& x, const Runs& runs, KeyOrder order,
                                bool wants_values, std::optional<Dtype> index_dtype) {
  const Shape shape = runs.ShapeWith(runs.segments().length);
  Sorted sorted{{x.type.WithShape(shape)}, {{index_dtype.value_or(Dtype::kInt64), shape}}};
  {
    ASSIGN_OR_RETURN(const Tensor keys, runs.Arrange(context, x));
    if (wants_values) {
      ASSIGN_OR_RETURN(sorted.values, context.Allocate(sorted.values.type));
    }
    if (index_dtype) {
      ASSIGN_OR_RETURN(sorted.indices, context.Allocate(sorted.indices.type));
    }
    if (x.type.elements() > 0) {
      RETURN_IF_ERROR(context.backend().Sort({.keys = keys.data(),
                                              .order = order,
                                              .segments = runs.segments(),
                                              .wants_values = wants_values,
                                              .wants_indices = index_dtype.has_value(),
                                              .values = sorted.values.data(),
                                              .indices = WriteIndices(sorted.indices)}));
    }
  }
  ASSIGN_OR_RETURN(sorted.values, runs.Restore(context, sorted.values));
  ASSIGN_OR_RETURN(sorted.indices, runs.Restore(context, sorted.indices));
  return sorted;
}

// For indices that only this plan sees.
Dtype NarrowestIndexDtype(int64_t length) {
  return IndexDtype(true, length).value_or(Dtype::kInt64);
}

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

absl::Status CheckKeyColumns(const Context& context, const v1::SortedOrder& step) {
  if (step.keys().empty()) return Invalid("there are no keys; give at least one");
  if (!step.descending().empty() && step.descending_size() != step.keys_size()) {
    return Invalid("descending has ", step.descending_size(),
                   " entries; it must have one for each of the ", step.keys_size(), " keys");
  }
  const Shape& first = context.operand(step.keys(0)).type.shape;
  for (int i = 0; i < step.keys_size(); ++i) {
    const Shape& shape = context.operand(step.keys(i)).type.shape;
    if (shape.size() != 1)
      return Invalid("key ", i, " has shape ", ToString(shape), "; it must be 1-D");
    if (shape != first && context.lengths_are_exact()) {
      return Invalid("key ", i, " has length ", shape[0], ", but key 0 has ", first[0]);
    }
  }
  return absl::OkStatus();
}

// Stable sorts by one key after another, the foremost last.
absl::StatusOr<Results> SortedOrder(Context& context, const v1::SortedOrder& step) {
  RETURN_IF_ERROR(CheckKeyColumns(context, step));
  const Shape shape = context.operand(step.keys(0)).type.shape;
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, shape, {}));
  ASSIGN_OR_RETURN(const Dtype wanted_dtype, IndexDtype(step.int32_indices(), shape[0]));
  Tensor rows;
  for (int i = step.keys_size() - 1; i >= 0; --i) {
    Tensor key = context.operand(step.keys(i)).Reshaped(shape);
    ASSIGN_OR_RETURN(
        const KeyOrder order,
        OrderOf(key, !step.descending().empty() && step.descending(i), step.nans_first()));
    if (rows) {
      ASSIGN_OR_RETURN(key, GatherAlong(context, key, rows, 0));
    }
    const Dtype dtype = rows ? NarrowestIndexDtype(shape[0]) : wanted_dtype;
    ASSIGN_OR_RETURN(const Sorted sorted,
                     SortRuns(context, key, runs, order, /*wants_values=*/false, dtype));
    ASSIGN_OR_RETURN(rows, rows ? GatherAlong(context, rows, sorted.indices, 0) : sorted.indices);
  }
  return Results{std::move(rows)};
}

const bool kRegistered = Register(Sort, {"values", "indices"}) &&
                         Register(SortByKey, {"keys", "values"}) &&
                         Register(SortedOrder, {"indices"});

}  // namespace
}  // namespace riffle::engine
