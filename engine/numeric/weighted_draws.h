// Draws by weight. Every sum is of integers, so its order does not matter.
//
// With replacement, a draw picks a block of weights and then one in it. Each block is summed in
// fixed point at its own scale, so one read of the weights is enough. Without replacement, each
// weight gets an exponential waiting time, and the shortest win.

#ifndef RIFFLE_ENGINE_NUMERIC_WEIGHTED_DRAWS_H_
#define RIFFLE_ENGINE_NUMERIC_WEIGHTED_DRAWS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "engine/numeric/atomics.h"
#include "engine/numeric/blocks.h"
#include "engine/numeric/fixed_point.h"
#include "engine/numeric/philox.h"
#include "engine/numeric/team.h"
#include "engine/numeric/transcendental.h"

namespace riffle::engine {

// Draws depend on the length of a block. A stretch is only a team's share of the work.
using Blocks = BlocksOf<128>;
using Stretches = BlocksOf<4 * Blocks::kLength>;

struct BlockTotals {
  Blocks blocks;
  uint32_t* exponents;      // For each block.
  uint64_t* sums;           // For each block, at its own scale.
  uint32_t* row_exponents;  // For each segment; zero at first.
  uint64_t* running;        // Over all the blocks, each at its segment's scale, modulo 2^64.
};

// The weights of one block.
template <class Real>
struct BlockWeights {
  struct Total {
    uint32_t exponent;
    uint64_t sum;
  };

  template <int kMost, class Team>
  RIFFLE_HOST_DEVICE Total Weigh(Team team) const {
    std::array<Real, kMost / Team::kSize> held;
    uint32_t greatest = 0;
    team.template ForEach<kMost>(length, [&](int j, int mine) {
      held[mine] = Team::kSize > 1 ? ReadOnce(weights + j) : weights[j];
    });
    team.template ForEach<kMost>(
        length, [&](int, int mine) { greatest = std::max(greatest, UpperBits(held[mine])); });
    const uint32_t exponent = ExponentOf<Real>(team.Max(greatest));
    uint64_t sum = 0;
    if (exponent < kBadExponent) {
      const FixedPoint fixed(exponent);
      team.template ForEach<kMost>(length, [&](int, int mine) { sum += fixed(held[mine]); });
    }
    return {exponent, team.Sum(sum)};
  }

  // The first whose running sum is above the target.
  RIFFLE_HOST_DEVICE int Above(uint64_t target, uint32_t exponent) const {
    const FixedPoint fixed(exponent);
    uint64_t sum = 0;
    int place = 0;
    RIFFLE_UNROLL_BY(16)
    for (int j = 0; j < length; ++j) place += (sum += fixed(weights[j])) <= target ? 1 : 0;
    return place;
  }

  const Real* weights;
  int length;
};

template <class Real>
struct WeighBlock {
  const Real* weights;
  BlockTotals totals;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const Blocks::Block block = totals.blocks[i];
    const auto [exponent, sum] =
        BlockWeights<Real>{weights + block.begin, block.length}.template Weigh<Blocks::kLength>(
            team);
    if (!team.leads()) return;
    totals.exponents[i] = exponent;
    totals.sums[i] = sum;
    Raise(totals.row_exponents[block.segment], exponent);
  }
};

// Leaves room for a segment's blocks to be added up.
struct RescaleBlock {
  BlockTotals totals;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t segment = totals.blocks[i].segment;
    const uint64_t blocks = Blocks::For(totals.blocks.segments.LengthOf(segment));
    const uint32_t shift = totals.row_exponents[segment] - totals.exponents[i] + BitWidth(blocks);
    totals.running[i] = shift < 64 ? totals.sums[i] >> shift : 0;
  }
};

// The running sums within a block, which pay for themselves when draws are many.
template <class Real>
struct RunThroughBlock {
  const Real* weights;
  BlockTotals totals;
  uint64_t* running;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    if (totals.exponents[i] >= kBadExponent) return;
    const Blocks::Block block = totals.blocks[i];
    const FixedPoint fixed(totals.exponents[i]);
    uint64_t sum = 0;
    for (int64_t j = block.begin; j < block.begin + block.length; ++j)
      running[j] = sum += fixed(weights[j]);
  }
};

// Running sums of masses, from one of which a draw can be made.
struct Masses {
  // For `count` from `first` on. The sums may have wrapped round before.
  RIFFLE_HOST_DEVICE Masses(const uint64_t* all, int64_t first, int64_t count)
      : running(all + first), before(first == 0 ? 0 : all[first - 1]), count(count) {}

  RIFFLE_HOST_DEVICE uint64_t total() const { return count == 0 ? 0 : running[count - 1] - before; }

  // The first whose running sum is above the target.
  RIFFLE_HOST_DEVICE int64_t Above(uint64_t target) const {
    return CountLeading(count, [&](int64_t i) { return running[i] - before <= target; });
  }

  const uint64_t* running;
  uint64_t before;
  int64_t count;
};

// Makes a draw, and says whether its row's weights forbid that. With n = 0, it only says so.
template <class Real>
struct DrawByWeight {
  const Real* weights;
  BlockTotals totals;
  const uint64_t* running_in_blocks;  // Or null.
  Seeds seeds;
  int64_t n;
  IndexWriter drawn;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    return WithBlock(i, [&](const Blocks::Block& block, int64_t number, uint64_t target) {
      Emit(i, block,
           running_in_blocks != nullptr
               ? Masses(running_in_blocks + block.begin, 0, block.length).Above(target)
               : BlockWeights<Real>{weights + block.begin, block.length}.Above(
                     target, totals.exponents[number]));
    });
  }

  // For a CPU, which would otherwise wait for each read within a block in turn.
  template <int kCount>
  bool Together(int64_t first) const {
    bool is_faulty = false;
    std::array<Blocks::Block, kCount> blocks{};
    std::array<uint64_t, kCount> targets{};
    for (int i = 0; i < kCount; ++i) {
      is_faulty |=
          running_in_blocks == nullptr
              ? (*this)(first + i)
              : WithBlock(first + i, [&](const Blocks::Block& block, int64_t, uint64_t target) {
                  blocks[i] = block;
                  targets[i] = target;
                });
    }
    if (is_faulty || running_in_blocks == nullptr) return is_faulty;
    std::array<int, kCount> places{};
    for (int half = Blocks::kLength / 2; half > 0; half /= 2) {
      for (int i = 0; i < kCount; ++i) {
        // A block's last sum is above every target.
        const int tried = std::min(places[i] + half, blocks[i].length) - 1;
        places[i] +=
            half & -static_cast<int>(running_in_blocks[blocks[i].begin + tried] <= targets[i]);
      }
    }
    for (int i = 0; i < kCount; ++i) Emit(first + i, blocks[i], places[i]);
    return false;
  }

  // Draws a block and a mass within it, and calls visit(block, its number, mass); or finds a fault.
  template <class Visitor>
  RIFFLE_HOST_DEVICE bool WithBlock(int64_t i, Visitor visit) const {
    const Segments& segments = totals.blocks.segments;
    const int64_t row = n <= 1 ? i : Divide(i, n);
    const int64_t segment = segments.count == 1 ? 0 : row;
    const int64_t first = totals.blocks.FirstOf(segment);
    const Masses blocks(totals.running, first, Blocks::For(segments.LengthOf(segment)));
    if (totals.row_exponents[segment] >= kBadExponent) return true;
    if (n == 0 || blocks.total() == 0) return n > 0;

    const RandomBits bits = seeds.For(row, Purpose::kWeighted).At(i - row * n);
    const int64_t within = blocks.Above(MultiplyHigh(bits.half(0), blocks.total()));
    visit(totals.blocks.At(segment, within), first + within,
          MultiplyHigh(bits.half(1), totals.sums[first + within]));
    return false;
  }

  RIFFLE_HOST_DEVICE void Emit(int64_t i, const Blocks::Block& block, int64_t place) const {
    const bool ragged = totals.blocks.segments.ragged;
    drawn.Set(i, (ragged ? block.begin : block.within * Blocks::kLength) + place);
  }
};

// The same for one draw from each of some short rows, with no totals kept.
template <class Real>
struct DrawFromFew {
  static constexpr int kMostWeights = 32;

  const Real* weights;
  int length;
  Seeds seeds;
  IndexWriter drawn;

  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const {
    const BlockWeights<Real> block{weights + row * length, length};
    const auto [exponent, sum] = block.template Weigh<kMostWeights>(Solo());
    if (sum == 0) return true;
    const RandomBits bits = seeds.For(row, Purpose::kWeighted).At(0);
    drawn.Set(row, block.Above(MultiplyHigh(bits.half(1), sum), exponent));
    return false;
  }
};

// A waiting time as an unsigned key: 12 bits of exponent, so that no weight is out of range, and
// the rest fraction. A zero weight gets the greatest key, and a bad one the least.
template <class Real, class Time>
struct DrawWaitingTimes {
  using Key = BitsOf<Time>;
  static constexpr int kLanes = Blocks::kLength / 4;

  const Real* weights;
  Stretches stretches;
  Seeds seeds;
  Key* keys;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const Stretches::Block stretch = stretches[i];
    const Generator generator = seeds.For(stretch.segment, Purpose::kRace);
    Blocks::Block block{.within = stretch.within * (Stretches::kLength / Blocks::kLength),
                        .begin = stretch.begin};
    for (int left = stretch.length; left > 0; left -= Blocks::kLength) {
      block.length = std::min(left, int{Blocks::kLength});
      DrawFor(block, generator, team);
      ++block.within;
      block.begin += Blocks::kLength;
    }
  }

  template <class Team>
  RIFFLE_HOST_DEVICE void DrawFor(const Blocks::Block& block, const Generator& generator,
                                  Team team) const {
    const Real* from = weights + block.begin;
    Key* to = keys + block.begin;
    std::array<Real, Blocks::kLength / Team::kSize> held;
    team.template ForEach<Blocks::kLength>(
        block.length, [&](int j, int mine) { held[mine] = ReadOnce(from + j); });
    std::array<uint32_t, Blocks::kLength / Team::kSize> high;
    std::array<uint32_t, Blocks::kLength / Team::kSize> low;
    team.template ForEach<kLanes>(std::min(block.length, int{kLanes}), [&](int lane, int mine) {
      const RandomBits bits = generator.At(block.within * kLanes + lane);
      const RandomBits more =
          sizeof(Time) == 8 ? generator.At(block.within * kLanes + lane, 1) : bits;
      RIFFLE_UNROLL
      for (int word = 0; word < 4; ++word) {
        high[mine + word * kLanes / Team::kSize] = bits.words[word];
        // A neighbour's lowest bits hardly touch its own time.
        low[mine + word * kLanes / Team::kSize] =
            sizeof(Time) == 8 ? more.words[word] : bits.words[(word + 1) % 4] << 16;
      }
    });
    team.template ForEach<Blocks::kLength>(block.length, [&](int j, int mine) {
      to[j] = KeyOf(Exponential<Time>(high[mine], low[mine]), held[mine]);
    });
  }

  RIFFLE_HOST_DEVICE static Key KeyOf(Time wait, Real weight) {
    using Bits = BitsOf<Real>;
    constexpr Bits kFraction = (Bits{1} << kFractionBits<Real>)-1;
    constexpr Bits kOne = std::bit_cast<Bits>(Real{1});
    const bool tiny = weight < Real{0x1p-64};  // Perhaps subnormal.
    const auto bits = std::bit_cast<Bits>(weight * (tiny ? Real{0x1p64} : Real{1}));
    const int exponent = static_cast<int>(bits >> kFractionBits<Real>) -
                         static_cast<int>(kOne >> kFractionBits<Real>) - (tiny ? 64 : 0);
    const auto mantissa = static_cast<Time>(std::bit_cast<Real>((bits & kFraction) | kOne));
    constexpr int kKept = 8 * sizeof(Key) - 12;
    const Key key = (std::bit_cast<Key>(wait / mantissa) >> (kFractionBits<Time> - kKept)) +
                    (static_cast<Key>(1100 - exponent) << kKept);
    const bool positive = (weight > 0) & (weight <= std::numeric_limits<Real>::max());
    return positive ? key : weight == 0 ? ~Key{0} : 0;
  }
};

// For each row's first k keys in order: whether a weight was bad, or too few were positive.
struct RaceIsSpoilt {
  Segments segments;
  ElementReader winners;
  int64_t k;

  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const {
    if (segments.LengthOf(row) < k) return true;
    const uint64_t zero_weight = 2 * winners.type.sign_bit() - 1;
    return winners.BitsAt(row * k) == 0 || winners.BitsAt(row * k + k - 1) == zero_weight;
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_WEIGHTED_DRAWS_H_
