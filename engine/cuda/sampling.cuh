// Where to sample. Results never depend on it, and no input can mislead every process.

#ifndef RIFFLE_ENGINE_CUDA_SAMPLING_CUH_
#define RIFFLE_ENGINE_CUDA_SAMPLING_CUH_

#include <cstdint>
#include <random>

namespace riffle::engine::cuda {

inline uint64_t ProcessSalt() {
  static const uint64_t salt = std::random_device()();
  return salt;
}

__device__ inline uint64_t Scramble(uint64_t i, uint64_t salt) {
  uint64_t hash = (i ^ salt) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  return hash ^ hash >> 32;
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SAMPLING_CUH_
