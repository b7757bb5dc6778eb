// Draws by weight, for the operations that build on them.

#ifndef RIFFLE_ENGINE_OPS_WEIGHTED_DRAWS_H_
#define RIFFLE_ENGINE_OPS_WEIGHTED_DRAWS_H_

#include "engine/operation.h"
#include "engine/ops/runs.h"

namespace riffle::engine {

// Fills `drawn` with as many draws for each row of seeds. Weights of one run serve every row.
absl::Status DrawWithReplacement(Context& context, const Tensor& weights, const Runs& runs,
                                 const Seeds& seeds, int64_t rows, const Tensor& drawn);

// The first k of each segment's stable sort, as rows of k. A shorter segment leaves its rest
// unwritten.
struct FirstK {
  static absl::StatusOr<FirstK> Of(Context& context, const Tensor& x, const Segments& segments,
                                   KeyOrder order, int64_t k, Dtype index_dtype);

  Tensor values;
  Tensor indices;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_WEIGHTED_DRAWS_H_
