// The slices of a tensor at given indices along an axis.

#include "engine/operation.h"
#include "engine/ops/gather.h"
#include "proto/status.h"

namespace riffle::engine {

absl::StatusOr<Tensor> TakeSlices(Context& context, const Tensor& x, const Tensor& indices,
                                  const AxisSplit& split) {
  ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("indices", indices));
  Shape shape = x.type.shape;
  shape.insert(shape.erase(shape.begin() + split.axis), indices.type.shape.begin(),
               indices.type.shape.end());
  ASSIGN_OR_RETURN(Tensor taken, context.Allocate(x.type.WithShape(std::move(shape))));
  if (taken.type.elements() > 0) {
    RETURN_IF_ERROR(context.backend().Gather({.from = x.data(),
                                              .outer = split.outer,
                                              .length = split.length,
                                              .row_bytes = split.inner * WidthOf(x.type.dtype),
                                              .indices = reader,
                                              .count = indices.type.elements(),
                                              .to = taken.data()}));
  }
  return taken;
}

absl::StatusOr<Results> CheckedGather(Context& context, const Tensor& x, const Tensor& indices,
                                      const AxisSplit& split,
                                      absl::FunctionRef<absl::StatusOr<Tensor>()> gather) {
  // Gathering notices an index that is out of range, if there is anything to gather.
  if (x.type.elements() == 0) RETURN_IF_ERROR(CheckIndices(context, indices, split.length));
  ASSIGN_OR_RETURN(Tensor taken, gather());
  ASSIGN_OR_RETURN(const std::optional<int64_t> fault, context.backend().FirstFault());
  if (fault) RETURN_IF_ERROR(CheckIndices(context, indices, split.length));
  return Results{std::move(taken)};
}

namespace {

absl::StatusOr<Results> Take(Context& context, const v1::Take& step) {
  const Tensor x = step.flat() ? Flattened(context.operand(step.x())) : context.operand(step.x());
  const Tensor& indices = context.operand(step.indices());
  ASSIGN_OR_RETURN(const AxisSplit split, SplitAt(x.type.shape, step.flat() ? 0 : step.axis()));
  return CheckedGather(context, x, indices, split,
                       [&] { return TakeSlices(context, x, indices, split); });
}

const bool kHasTake = Register(Take, {"values"});

}  // namespace
}  // namespace riffle::engine
