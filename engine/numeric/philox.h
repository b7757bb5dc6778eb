// Random bits by number. Draws are pinned for every release, so nothing here may change;
// docs/sampling.md states the layout.

#ifndef RIFFLE_ENGINE_NUMERIC_PHILOX_H_
#define RIFFLE_ENGINE_NUMERIC_PHILOX_H_

#include <cstdint>

#include "engine/numeric/elements.h"
#include "engine/numeric/integers.h"

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#define R123_USE_SSE 0
#include <Random123/philox.h>

namespace riffle::engine {

// Samplers that share a seed do not share bits.
enum class Purpose : uint8_t { kIntegers, kShuffle, kWeighted, kRace, kTile };

struct RandomBits {
  RIFFLE_HOST_DEVICE uint64_t half(int i) const {
    return uint64_t{words[2 * i + 1]} << 32 | words[2 * i];
  }

  uint32_t words[4];  // NOLINT(modernize-avoid-c-arrays)
};

// One row's draws.
struct Generator {
  // `index` is below 2^48.
  RIFFLE_HOST_DEVICE RandomBits At(uint64_t index, uint32_t attempt = 0) const {
    const uint32_t upper = static_cast<uint32_t>(index >> 32) | (attempt & 0xff) << 16 |
                           static_cast<uint32_t>(purpose) << 24;
    const philox4x32_ctr_t bits =
        philox4x32_R(10, {{static_cast<uint32_t>(index), upper, row, stream}},
                     {{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}});
    return {{bits.v[0], bits.v[1], bits.v[2], bits.v[3]}};
  }

  // Draw number i below a range, which is 0 for 2^64, from the bits at i / 2. This is Lemire's
  // method: the few products that would favour some results are tried again.
  RIFFLE_HOST_DEVICE uint64_t Below(uint64_t range, uint64_t i, const RandomBits& first) const {
    uint64_t bits = i % 2 == 0 ? first.half(0) : first.half(1);
    if (range == 0) return bits;
    for (uint32_t attempt = 1; bits * range < range && bits * range < -range % range; ++attempt) {
      const RandomBits again = At(i / 2, attempt);
      bits = i % 2 == 0 ? again.half(0) : again.half(1);
    }
    return MultiplyHigh(bits, range);
  }
  RIFFLE_HOST_DEVICE uint64_t Below(uint64_t range, uint64_t i) const {
    return Below(range, i, At(i / 2));
  }

  uint64_t seed;
  uint32_t row;
  uint32_t stream;
  Purpose purpose;
};

struct Seeds {
  static constexpr int64_t kMaxRows = int64_t{1} << 32;

  // A row with a seed of its own draws as the first row does under that seed alone.
  RIFFLE_HOST_DEVICE Generator For(int64_t row, Purpose purpose) const {
    return {static_cast<uint64_t>(seeds.IntegerAt(row)),
            seeds.varies() ? 0 : static_cast<uint32_t>(row), stream, purpose};
  }

  PerRow seeds;
  uint32_t stream = 0;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_PHILOX_H_
