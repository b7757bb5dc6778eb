// Backend's primitives on a CUDA queue.

#ifndef RIFFLE_ENGINE_CUDA_PRIMITIVES_H_
#define RIFFLE_ENGINE_CUDA_PRIMITIVES_H_

#include "engine/backend.h"
#include "engine/cuda/queue.h"

namespace riffle::engine::cuda {

// select/
absl::Status Select(Queue& queue, const Selection& selection);

// sort/
absl::Status Sort(Queue& queue, const Sorting& sorting);

// ranks/
absl::Status Rank(Queue& queue, const Ranking& ranking);

// quantized/
absl::Status Map(Queue& queue, const Mapping& given);

// hash.cu
absl::StatusOr<int64_t> EstimateDistinct(Queue& queue, const Hashing& hashing);
absl::Status Tally(Queue& queue, const Hashing& hashing);

// marks.cu
absl::Status Mark(Queue& queue, const Test& test, const Marks& marks);
absl::Status ListMarked(Queue& queue, const Marks& marks, IndexWriter positions);

// scatter.cu
absl::Status Scatter(Queue& queue, const Scattering& job);

// move.cu
absl::Status Gather(Queue& queue, const RowGather& gather);
absl::Status Transpose(Queue& queue, const Transposition& transposition);
absl::Status CopyRows(Queue& queue, const RowCopy& copy);

// ranges.cu
absl::Status RunningSum(Queue& queue, int64_t* values, int64_t count);
absl::Status ForEach(Queue& queue, int64_t count, const Action& action);
absl::Status Watch(Queue& queue, int64_t count, const Fault& fault);

// teams.cu
absl::Status ForEachByTeam(Queue& queue, int64_t count, int64_t elements, const TeamAction& action);

// Fails if this build has no code that the current card can run.
absl::Status CheckKernelsLoad();

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_PRIMITIVES_H_
