// The ways to select from a batch of segments. policy.cc chooses between them.

#ifndef RIFFLE_ENGINE_CUDA_SELECT_PATHS_H_
#define RIFFLE_ENGINE_CUDA_SELECT_PATHS_H_

#include <cstdint>

#include "engine/cuda/batches.h"
#include "engine/cuda/queue.h"
#include "engine/numeric/selection.h"
#include "proto/bytes.h"

namespace riffle::engine::cuda {

struct BatchSelection {
  Selection selection;  // Its k is at most the batch's `max_length`.
  Batch batch;

  RIFFLE_HOST_DEVICE Share ShareAt(int64_t i) const {
    return selection.ShareOf(batch.SegmentAt(i));
  }
};

// A thread an element, for lengths up to 32.
void SelectByThreads(Queue& queue, const BatchSelection& job);

// A warp or part of one a segment, for lengths up to 1024.
inline constexpr int kMaxWarpK = 32;
void SelectByWarps(Queue& queue, const BatchSelection& job);

// The warp's and block's share of one pass over a segment, in 16-byte vectors.
inline constexpr int kWarpStepVectors = 256;
inline constexpr int kTileThreads = 256;
inline constexpr int kTileStepVectors = kTileThreads / 32 * kWarpStepVectors;

struct BlockPlan {
  int threads = 0;
  int capacity = 0;  // Of each of the block's two lists of words.
  int shared_bytes = 0;
  // Groups have 2^group_shift vectors, from 2 to 7. 0 for no groups.
  int group_shift = 0;
  // If not 0, the whole card first finds the groups' best keys, a block to 2^tile_shift vectors.
  // Otherwise the selecting block does, in shared memory.
  int tile_shift = 0;
  // Whether the tiles' best keys are a second level above the groups'.
  bool two_levels = false;
  // Whether the first pass spares what is in the cache, which saves writing that back.
  bool evict_first = false;
  // Shared memory that a tile's block takes only to leave room for fewer others.
  int tile_padding_bytes = 0;
};

// A block finishes each segment, for any k whose words fit in shared memory, and for kth.
absl::Status SelectByBlocks(Queue& queue, const BatchSelection& job, const BlockPlan& plan);

// For rows, with results in order.
absl::Status SelectBySorting(Queue& queue, const Selection& selection);

// The whole card works on every segment, for any k.
absl::Status SelectByBrackets(Queue& queue, const BatchSelection& job);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SELECT_PATHS_H_
