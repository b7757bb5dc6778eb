// From logits to weights, and a draw from the best of them.

#ifndef RIFFLE_ENGINE_NUMERIC_LOGITS_H_
#define RIFFLE_ENGINE_NUMERIC_LOGITS_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/numeric/weighted_draws.h"

namespace riffle::engine {

// The best logit's weight is 1. At temperature 0, only the first of the best has any.
struct Softmax {
  double top;
  double coldness;  // 0 for temperature 0.

  RIFFLE_HOST_DEVICE float operator()(double logit, bool is_first) const {
    const float weight = ExpOfNegative(static_cast<float>((logit - top) * coldness));
    return coldness > 0 ? weight : is_first ? 1 : 0;
  }
};

// Each row's k best logits in order, any NaN foremost.
struct BestLogits {
  ElementReader values;
  IntegerReader indices;
  int64_t k;
  PerRow temperature;

  RIFFLE_HOST_DEVICE double TopOf(int64_t row) const { return values[row * k]; }

  RIFFLE_HOST_DEVICE Softmax SoftmaxOf(int64_t row) const {
    const double heat = temperature.Or(1, row);
    return {TopOf(row), heat == 0 ? 0 : std::min(1 / heat, std::numeric_limits<double>::max())};
  }
};

struct LogitsAreSpoilt {
  BestLogits best;

  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const { return !std::isfinite(best.TopOf(row)); }
};

template <class Real>
struct WeighLogits {
  const Real* logits;
  Stretches stretches;
  BestLogits best;
  float* weights;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const Stretches::Block stretch = stretches[i];
    const Softmax softmax = best.SoftmaxOf(stretch.segment);
    const auto first = static_cast<int>(std::clamp<int64_t>(
        best.indices[stretch.segment] - stretch.within * Stretches::kLength, -1, INT32_MAX));
    std::array<Real, Stretches::kLength / Team::kSize> held;
    team.template ForEach<Stretches::kLength>(
        stretch.length, [&](int j, int mine) { held[mine] = logits[stretch.begin + j]; });
    float* to = weights + stretch.begin;
    team.template ForEach<Stretches::kLength>(
        stretch.length, [&](int j, int mine) { to[j] = softmax(held[mine], j == first); });
  }
};

struct WeighBestLogit {
  BestLogits best;
  double scale;  // So that a whole row's sum is below 2^63.
  uint64_t* masses;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = Divide(i, best.k);
    masses[i] =
        static_cast<int64_t>(best.SoftmaxOf(row)(best.values[i], i == row * best.k) * scale);
  }
};

// Makes a row's draw, and says whether its logits forbid that.
struct DrawFromBest {
  BestLogits best;
  const uint64_t* running;
  PerRow top_k;
  PerRow top_p;
  Seeds seeds;
  IndexWriter drawn;

  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const {
    if (LogitsAreSpoilt{best}(row)) return true;
    const auto k = static_cast<double>(best.k);
    Masses masses(running, row * best.k, static_cast<int64_t>(std::min(top_k.Or(k, row), k)));
    if (const double p = top_p.Or(1, row); p < 1) {
      const auto enough = static_cast<uint64_t>(std::ceil(p * static_cast<double>(masses.total())));
      masses.count = masses.Above(std::min(enough, masses.total()) - 1) + 1;
    }
    const uint64_t target = seeds.For(row, Purpose::kWeighted).Below(masses.total(), 0);
    drawn.Set(row, best.indices[row * best.k + masses.Above(target)]);
    return false;
  }
};

struct RaiseToGreatest {
  PerRow numbers;
  double most;  // Below 2^32.
  uint32_t* greatest;

  RIFFLE_HOST_DEVICE void operator()(int64_t row) const {
    Raise(*greatest, static_cast<uint32_t>(std::min(numbers.Or(0, row), most)));
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_LOGITS_H_
