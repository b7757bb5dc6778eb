// The first element of a sorted segment at which the weights so far reach q of them all.
//
// Weights are summed exactly, in fixed point at the scale of their segment's greatest. A running
// sum over blocks finds the block, and a walk through that the element.

#ifndef RIFFLE_ENGINE_NUMERIC_WEIGHTED_QUANTILE_H_
#define RIFFLE_ENGINE_NUMERIC_WEIGHTED_QUANTILE_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "engine/numeric/atomics.h"
#include "engine/numeric/blocks.h"
#include "engine/numeric/fixed_point.h"
#include "engine/numeric/quantile.h"

namespace riffle::engine {

struct WeightedRanking {
  using Blocks = BlocksOf<128>;
  // A running sum has 64 bits, so each weight is summed as two halves.
  static constexpr int kLowBits = 29;
  static constexpr int64_t kLongestSegment = int64_t{1} << (64 - kLowBits);

  Blocks blocks;
  ElementReader elements;
  ElementReader sorted;
  IntegerReader order;
  ElementReader weights;
  bool shared;  // One row of weights serves every row.
  // For each segment; zero at first. In the end, kBadExponent or more if it has no quantiles.
  uint32_t* exponents;
  // Each block's low half and then each one's high; later running over all of them, modulo 2^64.
  uint64_t* sums;

  // For an index as a sort gives it.
  RIFFLE_HOST_DEVICE double WeightOf(int64_t segment, int64_t index) const {
    const Segments& segments = blocks.segments;
    return weights[shared || segments.ragged ? index : segments.BeginOf(segment) + index];
  }

  // Of the element at a sorted position. No positive weight vanishes, and a NaN has none.
  RIFFLE_HOST_DEVICE uint64_t MassAt(int64_t segment, int64_t position, FixedPoint fixed) const {
    const double weight = WeightOf(segment, order[position]);
    if (weight == 0 || sorted.type.IsNan(sorted.BitsAt(position))) return 0;
    return std::max<uint64_t>(fixed(weight), 1);
  }

  // Of `count` blocks, from `first` on.
  RIFFLE_HOST_DEVICE uint128_t MassOf(int64_t first, int64_t count) const {
    if (count == 0) return 0;
    const auto sum = [&](int64_t from) -> uint128_t {
      return sums[from + count - 1] - (from == 0 ? 0 : sums[from - 1]);
    };
    return (sum(blocks.count() + first) << kLowBits) + sum(first);
  }
};

struct FindGreatestWeight {
  WeightedRanking job;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const WeightedRanking::Blocks::Block block = job.blocks[i];
    const int64_t first =
        job.shared ? block.within * WeightedRanking::Blocks::kLength : block.begin;
    const uint32_t so_far = Peek(job.exponents[block.segment]);
    uint32_t greatest = 0;
    team.Loop(block.length, [&](int j) {
      const uint32_t upper = UpperBits(job.weights[first + j]);
      if (ExponentOf<double>(upper) <= so_far) return;  // Most are, and their elements go unread.
      const bool is_nan = job.elements.type.has_nan() &&
                          job.elements.type.IsNan(job.elements.BitsAt(block.begin + j));
      if (!is_nan || ExponentOf<double>(upper) >= kBadExponent)
        greatest = std::max(greatest, upper);
    });
    const uint32_t exponent = ExponentOf<double>(team.Max(greatest));
    if (team.leads()) Raise(job.exponents[block.segment], exponent);
  }
};

struct SumSortedWeights {
  WeightedRanking job;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const WeightedRanking::Blocks::Block block = job.blocks[i];
    uint64_t all = 0;
    uint64_t high = 0;
    if (const uint32_t exponent = job.exponents[block.segment]; exponent < kBadExponent) {
      const FixedPoint fixed(exponent);
      team.Loop(block.length, [&](int j) {
        const uint64_t mass = job.MassAt(block.segment, block.begin + j, fixed);
        all += mass;
        high += mass >> WeightedRanking::kLowBits;
      });
    }
    all = team.Sum(all);
    high = team.Sum(high);
    if (!team.leads()) return;
    job.sums[job.blocks.count() + i] = high;
    job.sums[i] = all - (high << WeightedRanking::kLowBits);
  }
};

// The greatest mass whose share of the total, rounded to a float64 as in NumPy, is below q; or 0.
RIFFLE_HOST_DEVICE uint128_t MassBelow(double q, uint128_t total) {
  constexpr int kBits = 54;
  constexpr uint64_t kOne = uint64_t{1} << 52;
  if (q < 0x1p-100) return 0;
  // Halfway from q to the float64 below it is `halfway` / 2^(kBits + shift).
  const uint64_t below = std::bit_cast<uint64_t>(q) - 1;
  const uint128_t halfway = 2 * (below % kOne + kOne) + 1;
  const int shift = 1022 - static_cast<int>(below / kOne);
  const uint128_t low = total & ((uint64_t{1} << kBits) - 1);
  return (halfway * (total >> kBits) + (halfway * low >> kBits)) >> shift;
}

struct PickByWeight {
  Quantiles quantiles;
  WeightedRanking job;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const int64_t segment = Divide(i, quantiles.ranking.queries);
    const int64_t query = i - segment * quantiles.ranking.queries;
    const Segments& segments = job.blocks.segments;
    const int64_t first = job.blocks.FirstOf(segment);
    const int64_t blocks = WeightedRanking::Blocks::For(segments.LengthOf(segment));
    const uint128_t total = job.MassOf(first, blocks);
    quantiles.Write(query, segment, CountSortedNumbers(job.sorted, segments, segment), [&](Place) {
      if (total == 0) {
        Raise(job.exponents[segment], kBadExponent);
        return Neighbours{};
      }
      const uint128_t below = MassBelow(quantiles.ranking.q[query], total);
      const int64_t within = CountLeading(
          blocks, [&](int64_t block) { return job.MassOf(first, block + 1) <= below; });
      const FixedPoint fixed(job.exponents[segment]);
      const WeightedRanking::Blocks::Block block = job.blocks.At(segment, within);
      const int64_t position =
          block.begin +
          team.CountFitting(block.length, static_cast<uint64_t>(below - job.MassOf(first, within)),
                            [&](int j) { return job.MassAt(segment, block.begin + j, fixed); });
      return Neighbours{job.sorted.BitsAt(position), job.sorted.BitsAt(position)};
    });
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_WEIGHTED_QUANTILE_H_
