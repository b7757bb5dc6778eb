#ifndef RIFFLE_ENGINE_OPS_GATHER_H_
#define RIFFLE_ENGINE_OPS_GATHER_H_

#include "engine/operation.h"
#include "engine/ops/arguments.h"

namespace riffle::engine {

// NumPy's take. An index that is out of range leaves a fault for `Backend::FirstFault`.
absl::StatusOr<Tensor> TakeSlices(Context& context, const Tensor& x, const Tensor& indices,
                                  const AxisSplit& split);

// NumPy's take_along_axis, for integer indices that are known to be in range, and shapes that are
// known to broadcast. The axis is not negative.
absl::StatusOr<Tensor> GatherAlong(Context& context, const Tensor& x, const Tensor& indices,
                                   int axis);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_GATHER_H_
