// Tensors joined along an axis.

#include <vector>

#include "engine/operation.h"
#include "engine/ops/arguments.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

absl::StatusOr<TensorType> JoinedType(const Context& context, const std::vector<Tensor>& parts,
                                      int axis) {
  const TensorType& first = parts.front().type;
  TensorType joined = first;
  for (size_t i = 1; i < parts.size(); ++i) {
    const TensorType& type = parts[i].type;
    if (type.WithShape({}) != first.WithShape({})) {
      return Invalid("part ", i, " has dtype ", type.dtype_name(), ", but part 0 has ",
                     first.dtype_name());
    }
    bool matches = type.rank() == first.rank();
    for (int d = 0; matches && d < first.rank(); ++d) {
      matches = d == axis || type.shape[d] == first.shape[d] || !context.lengths_are_exact();
    }
    if (!matches) {
      return Invalid("part ", i, " has shape ", ToString(type.shape), ", but part 0 has ",
                     ToString(first.shape), "; only axis ", axis, " may differ");
    }
    joined.shape[axis] += type.shape[axis];
  }
  return joined;
}

absl::StatusOr<Results> Concat(Context& context, const v1::Concat& step) {
  if (step.parts().empty()) return Invalid("there are no parts; give at least one");
  std::vector<Tensor> parts;
  for (const v1::Value& part : step.parts()) {
    parts.push_back(step.flat() ? Flattened(context.operand(part)) : context.operand(part));
  }
  ASSIGN_OR_RETURN(const AxisSplit split,
                   SplitAt(parts.front().type.shape, step.flat() ? 0 : step.axis()));
  ASSIGN_OR_RETURN(TensorType type, JoinedType(context, parts, split.axis));
  ASSIGN_OR_RETURN(Tensor joined, context.Allocate(std::move(type)));

  const int64_t slice_bytes = split.inner * WidthOf(joined.type.dtype);
  RowCopy copy{.rows = split.outer,
               .to = joined.data(),
               .to_offset = 0,
               .to_pitch = joined.type.shape[split.axis] * slice_bytes};
  for (const Tensor& part : parts) {
    if (part.type.elements() == 0) continue;
    copy.from = part.data();
    copy.row_bytes = part.type.shape[split.axis] * slice_bytes;
    RETURN_IF_ERROR(context.backend().CopyRows(copy));
    copy.to_offset += copy.row_bytes;
  }
  return Results{std::move(joined)};
}

const bool kHasConcat = Register(Concat, {"values"});

}  // namespace
}  // namespace riffle::engine
