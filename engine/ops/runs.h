// Turns an axis or offsets into contiguous segments, and results back again.

#ifndef RIFFLE_ENGINE_OPS_RUNS_H_
#define RIFFLE_ENGINE_OPS_RUNS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "engine/operation.h"
#include "engine/ops/arguments.h"

namespace riffle::engine {

// Turns each of `outer` matrices. The result keeps x's shape.
absl::StatusOr<Tensor> Transposed(Context& context, const Tensor& x, int64_t outer, int64_t rows,
                                  int64_t columns);

class Runs {
 public:
  // Checks the axis or the offsets against a tensor's shape.
  static absl::StatusOr<Runs> Of(Context& context, const Shape& shape, const v1::Along& along);

  const Segments& segments() const { return segments_; }

  // In the shape of the results.
  int axis() const { return split_.axis; }

  // The shape with another length along the axis, and with one element for each run.
  Shape ShapeWith(int64_t length) const;
  Shape ShapeWithoutAxis() const;

  // Such as "row 3" or "segment 3".
  std::string NameOf(int64_t run) const;

  // A tensor of the original shape with its runs made contiguous. Free for the last axis.
  absl::StatusOr<Tensor> Arrange(Context& context, const Tensor& x) const;

  // The opposite, for a result that has a shape from `ShapeWith` but was written run by run.
  absl::StatusOr<Tensor> Restore(Context& context, const Tensor& result) const;

 private:
  absl::Status SplitByOffsets(Context& context, const Tensor& offsets);

  Shape shape_;
  AxisSplit split_;
  Segments segments_;
  Tensor offsets_;  // Keeps the segments' offsets alive.
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_RUNS_H_
