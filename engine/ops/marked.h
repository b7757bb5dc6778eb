// The positions that pass a test.

#ifndef RIFFLE_ENGINE_OPS_MARKED_H_
#define RIFFLE_ENGINE_OPS_MARKED_H_

#include "engine/operation.h"

namespace riffle::engine {

class Marked {
 public:
  static absl::StatusOr<Marked> Where(Context& context, int64_t length, const Test& test);

  const Marks& marks() const { return marks_; }

  // Waits for the device. A dry run gets `most`.
  absl::StatusOr<int64_t> Count(Context& context, int64_t most) const;

  // The `count` positions in order. Past the tensor's end, its memory has the length.
  absl::StatusOr<Tensor> List(Context& context, int64_t count, Dtype dtype) const;

 private:
  Marks marks_;
  Tensor words_;
  Tensor running_;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_MARKED_H_
