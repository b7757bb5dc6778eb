#ifndef RIFFLE_ENGINE_OPS_GATHER_H_
#define RIFFLE_ENGINE_OPS_GATHER_H_

#include "absl/functional/function_ref.h"
#include "engine/operation.h"
#include "engine/ops/arguments.h"

namespace riffle::engine {

// NumPy's take. Here and below, an index that is out of range leaves a fault for
// `Backend::FirstFault`.
absl::StatusOr<Tensor> TakeSlices(Context& context, const Tensor& x, const Tensor& indices,
                                  const AxisSplit& split);

// NumPy's take_along_axis, for shapes that are known to broadcast. The axis is not negative.
absl::StatusOr<Tensor> GatherAlong(Context& context, const Tensor& x, const Tensor& indices,
                                   int axis);

// One of those as a step's result, or an error that names the first index that is out of range.
absl::StatusOr<Results> CheckedGather(Context& context, const Tensor& x, const Tensor& indices,
                                      const AxisSplit& split,
                                      absl::FunctionRef<absl::StatusOr<Tensor>()> gather);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_GATHER_H_
