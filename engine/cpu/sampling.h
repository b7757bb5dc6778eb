// How large a sample the CPU takes for a bracket.

#ifndef RIFFLE_ENGINE_CPU_SAMPLING_H_
#define RIFFLE_ENGINE_CPU_SAMPLING_H_

#include <algorithm>
#include <cmath>

#include "engine/numeric/sampling.h"
#include "engine/tuning.h"

namespace riffle::engine::cpu {

// Balances sorting the sample against sorting what is kept.
inline Sampling SamplingFor(int64_t length, const Tuning& tuning, bool keep_below = false) {
  const double root = std::cbrt(static_cast<double>(length));
  return {static_cast<int>(std::clamp(root * root / 2, 1.0, 0x1p22)),
          static_cast<float>(tuning.rank_margin), keep_below, ProcessSalt()};
}

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SAMPLING_H_
