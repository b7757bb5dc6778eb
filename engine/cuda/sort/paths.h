// The steps of a segmented sort. policy.cc chooses between them.

#ifndef RIFFLE_ENGINE_CUDA_SORT_PATHS_H_
#define RIFFLE_ENGINE_CUDA_SORT_PATHS_H_

#include <cstdint>

#include "engine/cuda/batches.h"
#include "engine/cuda/queue.h"
#include "engine/numeric/sorting.h"

namespace riffle::engine::cuda {

// Elements on their way: their original bits and, if it matters, their original positions.
struct Pairs {
  void* bits = nullptr;
  IndexWriter positions;
};

// Some of a sort's segments, or of the buckets that they have been cut into.
struct BatchSort {
  Sorting sorting;
  bool wide_positions = false;  // Whether they need 64 bits.
  bool lost_positions = false;  // Whether elements have moved, and left their positions behind.
  Pairs from;
  Segments segments;
  Batch batch;
};

// A sorting network in registers, for the sort's own segments of up to 256.
void SortByWarps(Queue& queue, const BatchSort& job);

// Each thread of a sorting block holds this many entries.
inline constexpr int kEntriesAThread = 8;

// The shared memory that a block needs to sort up to `capacity` entries, a power of two.
int TileSharedBytes(const BatchSort& job, int capacity);

// A block a segment, in shared memory. `smooth` says that keys are likely to be spread evenly.
void SortByBlocks(Queue& queue, const BatchSort& job, bool smooth);

// A stable pass on one byte of keys of up to 16 bits, the least being number 0.
absl::Status SortByByte(Queue& queue, const BatchSort& job, int byte, const Pairs& to);

inline constexpr int kMaxBuckets = 512;

// A byte for each warp's load of each segment, which says whether it has a zero or a NaN.
struct AmbiguityMarks {
  static constexpr int kLength = 32 * kEntriesAThread;

  uint8_t* marks = nullptr;
  int64_t stride = 0;  // From one segment's to the next one's.
};

struct Cutting {
  int64_t bucket_length = 0;  // What to aim for in the end.
  int slots = 0;              // A power of two; no segment gets more buckets.
  int samples = 0;            // The most that a block can sort.
  Pairs to;
  // For each segment, `slots` of each.
  int64_t* begins = nullptr;
  int64_t* ends = nullptr;
  AmbiguityMarks ambiguous;  // Filled in, if it has memory.
};

// Moves each segment's elements into buckets, every one before the next in the order.
absl::Status CutIntoBuckets(Queue& queue, const BatchSort& job, const Cutting& cutting);

// After the batch's floats have been sorted with `lost_positions`.
absl::Status RestoreZerosAndNans(Queue& queue, const BatchSort& job, AmbiguityMarks ambiguous);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_PATHS_H_
