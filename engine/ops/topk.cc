// The first k of each run's stable sort, and the last of those.

#include <algorithm>

#include "engine/operation.h"
#include "engine/ops/runs.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

// Allocates "values" and "indices" in the given shape, and completes and runs the selection.
absl::StatusOr<Results> Select(Context& context, const Tensor& x, const Runs& runs,
                               Selection selection, const Shape& shape, bool int32_indices) {
  ASSIGN_OR_RETURN(const Dtype index_dtype, IndexDtype(int32_indices, runs.segments().length));
  ASSIGN_OR_RETURN(Tensor values, context.AllocateIfWanted("values", x.type.WithShape(shape)));
  ASSIGN_OR_RETURN(Tensor indices, context.AllocateIfWanted("indices", {index_dtype, shape}));
  if (values.type.elements() > 0 && (values || indices)) {
    ASSIGN_OR_RETURN(const Tensor keys, runs.Arrange(context, x));
    selection.keys = keys.data();
    selection.segments = runs.segments();
    selection.values = values.data();
    selection.indices = WriteIndices(indices);
    RETURN_IF_ERROR(context.backend().Select(selection));
  }
  return Results{std::move(values), std::move(indices)};
}

absl::StatusOr<Results> RaggedTopK(Context& context, const Tensor& x, const Runs& runs,
                                   Selection selection, bool int32_indices) {
  const Segments& segments = runs.segments();
  selection.k = std::min(selection.k, segments.length);
  ASSIGN_OR_RETURN(Tensor offsets, context.Allocate({Dtype::kInt64, {segments.count + 1}}));
  auto* starts = offsets.data<int64_t>();
  RETURN_IF_ERROR(context.backend().ForEach(
      segments.count + 1, ShortenSegments{segments.offsets, selection.k, starts}));
  RETURN_IF_ERROR(context.RunningSum(offsets));
  const auto most = static_cast<int64_t>(
      std::min<uint128_t>(static_cast<uint128_t>(segments.count) * selection.k, segments.length));
  ASSIGN_OR_RETURN(const int64_t total, context.ReadSize(offsets, segments.count, most));
  selection.outputs = Segments::Ragged(segments.count, total, starts);
  ASSIGN_OR_RETURN(Results results, Select(context, x, runs, selection, {total}, int32_indices));
  results.push_back(std::move(offsets));
  return results;
}

absl::StatusOr<Results> TopK(Context& context, const v1::TopK& step) {
  const Tensor& x = context.operand(step.x());
  ASSIGN_OR_RETURN(const KeyOrder order, OrderOf(x, !step.smallest(), step.nans_first()));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, step.along()));
  const Segments& segments = runs.segments();
  const Selection selection{
      .order = order,
      .k = step.k(),
      .wanted = step.unsorted() ? Wanted::kAllByPosition : Wanted::kAllInOrder,
      .outputs = {.count = segments.count, .length = step.k()}};
  if (segments.ragged) {
    if (step.k() < 0) return Invalid("k is ", step.k(), "; it must not be negative");
    return RaggedTopK(context, x, runs, selection, step.int32_indices());
  }
  if (step.k() < 0 || step.k() > segments.length) {
    return Invalid("k is ", step.k(), "; it must be from 0 to the axis's length, ",
                   segments.length);
  }
  ASSIGN_OR_RETURN(Results results, Select(context, x, runs, selection, runs.ShapeWith(step.k()),
                                           step.int32_indices()));
  for (Tensor& result : results) {
    ASSIGN_OR_RETURN(result, runs.Restore(context, result));
  }
  return results;
}

absl::StatusOr<Results> Kth(Context& context, const v1::Kth& step) {
  if (step.along().has_offsets()) return Invalid("offsets are not accepted; use topk");
  const Tensor& x = context.operand(step.x());
  ASSIGN_OR_RETURN(const KeyOrder order, OrderOf(x, step.k() < 0, step.nans_first()));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, step.along()));
  const int64_t length = runs.segments().length;
  if (step.k() == 0 || step.k() < -length || step.k() > length) {
    return Invalid("k is ", step.k(), "; it must be from 1 to the axis's length, ", length,
                   ", or the negative of that to count from the largest");
  }
  const Selection selection{.order = order,
                            .k = std::abs(step.k()),
                            .wanted = Wanted::kLastOnly,
                            .outputs = {.count = runs.segments().count, .length = 1}};
  return Select(context, x, runs, selection, runs.ShapeWithoutAxis(), step.int32_indices());
}

const bool kHasTopk =
    Register(TopK, {"values", "indices", "offsets"}) && Register(Kth, {"values", "indices"});

}  // namespace
}  // namespace riffle::engine
