// The ways to run an elementwise mode.

#ifndef RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_
#define RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_

#include "engine/cuda/queue.h"
#include "engine/numeric/mapping.h"

namespace riffle::engine::cuda {

// Decodes, computes and encodes each element, for any job.
void MapByArithmetic(Queue& queue, const Mapping& mapping);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_QUANTIZED_PATHS_H_
