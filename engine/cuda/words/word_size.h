// The sizes of vectors and words, for host code that plans a launch.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_WORD_SIZE_H_
#define RIFFLE_ENGINE_CUDA_WORDS_WORD_SIZE_H_

#include <cstdint>

#include "engine/numeric/integers.h"
#include "engine/tuning.h"
#include "proto/bytes.h"
#include "riffle/dtype.h"

namespace riffle::engine::cuda {

inline constexpr int kVectorBytes = 16;

// The most vectors that a segment can touch, starting anywhere in the first.
inline int64_t MaxVectors(Dtype dtype, int64_t max_length) {
  return CeilDiv((max_length - 1) * WidthOf(dtype), kVectorBytes) + 1;
}

// Positions count from the start of a segment's first vector, so they may pass its length a little.
inline int PositionBits(int64_t max_length) { return BitWidth(max_length + kVectorBytes - 2); }

// With 64-bit words, positions are 32-bit numbers.
inline bool FitsNarrowWord(Dtype dtype, int64_t max_length, const Tuning& tuning) {
  const int position_bits = PositionBits(max_length);
  return position_bits < 32 && 8 * WidthOf(dtype) + position_bits <= tuning.narrow_word_bits;
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_WORD_SIZE_H_
