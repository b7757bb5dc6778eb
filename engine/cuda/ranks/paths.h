// The ways to find quantiles' neighbours in a batch of segments.

#ifndef RIFFLE_ENGINE_CUDA_RANKS_PATHS_H_
#define RIFFLE_ENGINE_CUDA_RANKS_PATHS_H_

#include "engine/cuda/batches.h"
#include "engine/cuda/queue.h"
#include "engine/numeric/ranking.h"

namespace riffle::engine::cuda {

// The longest segment whose keys a block holds in registers.
inline int64_t HeldLength(const Queue& queue, Dtype dtype) {
  return queue.tuning().cuda.held_length / (WidthOf(dtype) == 8 ? 2 : 1);
}

// For segments that are longer than that.
absl::Status RankByBrackets(Queue& queue, const Ranking& ranking, const Batch& batch);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_RANKS_PATHS_H_
