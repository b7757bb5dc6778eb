// The elements of a tensor at an index for each place in the result.

#include "engine/operation.h"
#include "engine/ops/arguments.h"
#include "engine/ops/gather.h"
#include "proto/status.h"

namespace riffle::engine {

absl::StatusOr<Tensor> GatherAlong(Context& context, const Tensor& x, const Tensor& indices,
                                   int axis) {
  Shape shape = indices.type.shape;
  GatherLayout layout{.length = x.type.shape[axis]};
  int64_t x_stride = 1;
  int64_t index_stride = 1;
  for (int d = x.type.rank() - 1; d >= 0; --d) {
    const int64_t x_length = x.type.shape[d];
    const int64_t index_length = indices.type.shape[d];
    if (d == axis) {
      layout.axis_stride = x_stride;
    } else if (index_length == 1) {
      shape[d] = x_length;
    }
    layout.AddOuter({shape[d], d == axis || x_length == 1 ? 0 : x_stride,
                     index_length == 1 ? 0 : index_stride});
    x_stride *= x_length;
    index_stride *= index_length;
  }
  ASSIGN_OR_RETURN(Tensor taken, context.Allocate(x.type.WithShape(shape)));
  ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("indices", indices));
  RETURN_IF_ERROR(WithUnit(WidthOf(x.type.dtype), [&]<class Unit>(Unit) {
    return context.Watch(taken.type.elements(),
                         TakeAlong<Unit>{layout, reader, x.data<Unit>(), taken.data<Unit>()});
  }));
  return taken;
}

namespace {

absl::StatusOr<Results> TakeAlongAxis(Context& context, const v1::TakeAlongAxis& step) {
  const Tensor x = step.flat() ? Flattened(context.operand(step.x())) : context.operand(step.x());
  const Tensor& indices = context.operand(step.indices());
  ASSIGN_OR_RETURN(const AxisSplit split, SplitAt(x.type.shape, step.flat() ? 0 : step.axis()));
  bool fits = indices.type.rank() == x.type.rank();
  for (int d = 0; fits && d < x.type.rank() && context.lengths_are_exact(); ++d) {
    const auto [shorter, longer] = std::minmax(x.type.shape[d], indices.type.shape[d]);
    fits = d == split.axis || shorter == longer || shorter == 1 || longer == 1;
  }
  if (!fits) {
    return Invalid("indices has shape ", ToString(indices.type.shape), "; apart from axis ",
                   split.axis, ", it must have the lengths of ", ToString(x.type.shape),
                   " or broadcast with them");
  }
  return CheckedGather(context, x, indices, split,
                       [&] { return GatherAlong(context, x, indices, split.axis); });
}

const bool kHasTakeAlongAxis = Register(TakeAlongAxis, {"values"});

}  // namespace
}  // namespace riffle::engine
