// The same elements under another shape. Nothing is copied.

#include <algorithm>

#include "engine/operation.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Results> Reshape(Context& context, const v1::Reshape& step) {
  const Tensor& x = context.operand(step.x());
  const Shape asked(step.shape().begin(), step.shape().end());
  Tensor reshaped = x.Reshaped(asked);
  Shape& shape = reshaped.type.shape;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (std::ranges::contains(shape, -1)) return Invalid("only one length of a shape may be -1");
  RETURN_IF_ERROR(reshaped.type.Validate());

  const int64_t given = reshaped.type.elements();
  if (open != shape.end() && given > 0) *open = CeilDiv(x.type.elements(), given);
  const bool ambiguous = open != shape.end() && given == 0;
  if (ambiguous || (context.lengths_are_exact() && reshaped.type.elements() != x.type.elements())) {
    return Invalid("shape ", ToString(asked), " does not fit the ", x.type.elements(),
                   " elements of shape ", ToString(x.type.shape));
  }
  return Results{std::move(reshaped)};
}

const bool kHasReshape = Register(Reshape, {"values"});

}  // namespace
}  // namespace riffle::engine
