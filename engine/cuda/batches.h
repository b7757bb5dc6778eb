// Ragged segments as a few batches of similar lengths, each of which can be treated like rows.

#ifndef RIFFLE_ENGINE_CUDA_BATCHES_H_
#define RIFFLE_ENGINE_CUDA_BATCHES_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "engine/cuda/queue.h"
#include "engine/numeric/segments.h"

namespace riffle::engine::cuda {

// Segments that are at most `max_length` long and, unless batches were joined, more than half of
// that.
struct Batch {
  int64_t count = 0;
  int64_t max_length = 0;
  const int64_t* segments = nullptr;  // Their numbers, in no order; null for all the segments.

  RIFFLE_HOST_DEVICE int64_t SegmentAt(int64_t i) const {
    return segments == nullptr ? i : segments[i];
  }
};

// Rows are one batch. Ragged segments are binned on the device, and the host waits for the bins'
// sizes; a dry run gets the most that each could hold. Empty segments are in no batch. A batch
// takes in the next shorter one if `joins` says so.
absl::Status ForEachBatch(
    Queue& queue, const Segments& segments, absl::FunctionRef<absl::Status(const Batch&)> run,
    absl::FunctionRef<bool(const Batch& longer, const Batch& shorter)> joins =
        [](const Batch&, const Batch&) { return false; });

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_BATCHES_H_
