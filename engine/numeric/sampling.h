// Samples that guide a selection. Results never depend on them, and since they are salted, no input
// can mislead every process.

#ifndef RIFFLE_ENGINE_NUMERIC_SAMPLING_H_
#define RIFFLE_ENGINE_NUMERIC_SAMPLING_H_

#include <cmath>
#include <cstdint>
#include <random>

#include "engine/numeric/integers.h"

namespace riffle::engine {

inline uint64_t ProcessSalt() {
  static const uint64_t salt = std::random_device()();
  return salt;
}

// One to one, and every bit depends on every other.
RIFFLE_HOST_DEVICE uint64_t Scramble(uint64_t i, uint64_t salt) {
  uint64_t hash = (i ^ salt) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  return hash ^ hash >> 32;
}

// For Floyd and Rivest's brackets.
struct Sampling {
  int samples;
  float margin;     // In standard deviations.
  bool keep_below;  // Whether the bracket starts at the least item.
  uint64_t salt;

  // A position below `length`, from one of `samples` equal strata.
  RIFFLE_HOST_DEVICE int64_t PositionOf(int64_t list, uint64_t stratum, uint64_t length) const {
    const uint64_t width = UINT64_MAX / samples;
    const uint64_t within = MultiplyHigh(Scramble(list * samples + stratum, salt), width);
    return static_cast<int64_t>(MultiplyHigh(stratum * width + within, length));
  }

  // How far from its expected value a count of samples may be. The constant covers small counts.
  RIFFLE_HOST_DEVICE float Spread(float variance) const {
    return margin * (sqrtf(variance) + margin / 3) + 1;
  }

  // The rank among `drawn` samples of one end of a bracket around the item that lies `share` of the
  // way through the order. It may be out of range.
  RIFFLE_HOST_DEVICE int EndRank(float share, int drawn, bool upper) const {
    const float expected = share * static_cast<float>(drawn);
    const float spread = Spread(expected * (1 - share));
    return static_cast<int>(floorf(upper ? expected + spread : expected - spread));
  }

  // What a bracket is expected to hold at most, for this rank (or any, if not `keep_below`).
  int64_t Capacity(int64_t length, int64_t rank = 0) const {
    const double each = static_cast<double>(length) / samples;
    const auto expected = static_cast<float>(keep_below ? static_cast<double>(rank + 1) / each : 0);
    const float inside = expected + (keep_below ? 1.25F * Spread(expected)
                                                : 2.5F * Spread(static_cast<float>(samples) / 4));
    return static_cast<int64_t>((inside + Spread(inside)) * each) + 1;
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SAMPLING_H_
