// The ways to run an elementwise mode.

#ifndef RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_
#define RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_

#include "engine/cuda/queue.h"
#include "engine/numeric/mapping.h"

namespace riffle::engine::cuda {

// Each is false if the job is not of that kind.
absl::StatusOr<bool> MapIfTabular(Queue& queue, const Mapping& mapping);
bool MapIfAligned(Queue& queue, const Mapping& mapping);

// For any job.
void MapByPieces(Queue& queue, const Mapping& mapping);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_
