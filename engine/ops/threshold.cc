// The elements of each run that lie between two bounds.

#include "engine/ops/gather.h"
#include "engine/ops/marked.h"
#include "engine/ops/parameters.h"
#include "engine/ops/runs.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Bound> BoundOf(const Context& context, std::string_view name,
                              const v1::Parameter& bound, const Tensor& x, const Runs& runs) {
  ASSIGN_OR_RETURN(const PerRow number,
                   ReadParameter(context, name, bound, runs.ShapeWithoutAxis()));
  if (number.given && (number.values.type.is_time() || KindOf(x.type.dtype) == DtypeKind::kTime)) {
    const Tensor typed =
        bound.has_per_row() ? context.operand(bound.per_row()) : Tensor{{number.values.type.dtype}};
    RETURN_IF_ERROR(CheckSameDtype(name, typed, "x", x));
  }
  return Bound{number, bound.has_number()};
}

absl::StatusOr<Marked> MarkWithin(Context& context, const Tensor& x, Segments segments,
                                  const Bound& low, const Bound& high) {
  const int64_t length = segments.elements();
  if (!low.number.varies() && !high.number.varies()) segments = {.count = 1, .length = length};
  ASSIGN_OR_RETURN(const Buffer buffer,
                   context.backend().workspace().AllocateArray<KeyRange>(segments.count));
  auto* ranges = buffer->data<KeyRange>();
  return WithUnsigned(WidthOf(x.type.dtype), [&]<class Bits>(Bits) -> absl::StatusOr<Marked> {
    const KeyReader<Bits> keys(x.data(), x.type.dtype);
    RETURN_IF_ERROR(context.ForEach(
        segments.count,
        BoundsToKeys{ElementType(x.type.dtype), keys.encode.origin, low, high, ranges}));
    return Marked::Where(context, length, IsWithinBounds<Bits>{keys, segments, ranges});
  });
}

absl::StatusOr<Results> Threshold(Context& context, const v1::Threshold& step) {
  const Tensor& x = context.operand(step.x());
  RETURN_IF_ERROR(OrderOf(x).status());
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, step.along()));
  const Segments& segments = runs.segments();
  ASSIGN_OR_RETURN(const Dtype index_dtype, IndexDtype(step.int32_indices(), segments.length));
  ASSIGN_OR_RETURN(const Bound low, BoundOf(context, "low", step.low(), x, runs));
  ASSIGN_OR_RETURN(const Bound high, BoundOf(context, "high", step.high(), x, runs));
  ASSIGN_OR_RETURN(const Tensor arranged, runs.Arrange(context, x));
  ASSIGN_OR_RETURN(const Marked within, MarkWithin(context, arranged, segments, low, high));

  ASSIGN_OR_RETURN(Tensor offsets,
                   context.AllocateIfWanted("offsets", {Dtype::kInt64, {segments.count + 1}}));
  if (offsets) {
    RETURN_IF_ERROR(context.ForEach(
        segments.count + 1,
        CountMarksBeforeSegment{within.marks(), segments, offsets.data<int64_t>()}));
  }
  if (!context.wants("values") && !context.wants("indices"))
    return Results{{}, {}, std::move(offsets)};

  ASSIGN_OR_RETURN(const int64_t count, within.Count(context, segments.elements()));
  const Dtype listed_dtype = std::max(index_dtype, NarrowestIndexDtype(segments.elements()));
  ASSIGN_OR_RETURN(const Tensor positions, within.List(context, count, listed_dtype));
  if (segments.ragged || segments.count == 1) {  // Then the positions are the indices.
    Tensor values;
    if (context.wants("values")) {
      ASSIGN_OR_RETURN(values, TakeSlices(context, Flattened(arranged), positions,
                                          {.length = segments.elements()}));
    }
    return Results{std::move(values), positions, std::move(offsets)};
  }
  Tensor indices = positions;
  if (listed_dtype != index_dtype) {
    ASSIGN_OR_RETURN(indices, context.Allocate({index_dtype, {count}}));
  }
  ASSIGN_OR_RETURN(Tensor values, context.AllocateIfWanted("values", x.type.WithShape({count})));
  RETURN_IF_ERROR(context.ForEach(
      count, EmitListed{ReadElements(arranged), ReadIndices(positions), segments.length,
                        WriteElements(values), WriteIndices(indices)}));
  return Results{std::move(values), std::move(indices), std::move(offsets)};
}

const bool kHasThreshold = Register(Threshold, {"values", "indices", "offsets"});

}  // namespace
}  // namespace riffle::engine
