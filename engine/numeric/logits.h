// From logits to weights, and a draw from the best of them.

#ifndef RIFFLE_ENGINE_NUMERIC_LOGITS_H_
#define RIFFLE_ENGINE_NUMERIC_LOGITS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/numeric/weighted_draws.h"

namespace riffle::engine {

// Each row's k best logits in order, any NaN foremost.
struct BestLogits {
  ElementReader values;
  IntegerReader indices;
  int64_t k;
  PerRow temperature;

  RIFFLE_HOST_DEVICE double TopOf(int64_t row) const { return values[row * k]; }

  // 1 for the best. At temperature 0, only the first of the best may be drawn.
  RIFFLE_HOST_DEVICE float WeightOf(int64_t row, double logit, bool is_first) const {
    const double heat = temperature.Or(1, row);
    if (heat == 0) return is_first ? 1 : 0;
    const double power = (logit - TopOf(row)) / heat;
    return power >= -100 ? ExpOfNegative(static_cast<float>(power)) : 0;
  }
};

struct LogitsAreSpoilt {
  BestLogits best;

  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const { return !std::isfinite(best.TopOf(row)); }
};

struct WeighLogit {
  ElementReader logits;
  int64_t length;
  BestLogits best;
  float* weights;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = Divide(i, length);
    weights[i] = best.WeightOf(row, logits[i], i - row * length == best.indices[row]);
  }
};

struct WeighBestLogit {
  BestLogits best;
  double scale;  // So that a whole row's sum is below 2^63.
  uint64_t* masses;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = Divide(i, best.k);
    masses[i] = static_cast<int64_t>(best.WeightOf(row, best.values[i], i == row * best.k) * scale);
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
