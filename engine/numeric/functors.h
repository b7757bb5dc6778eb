// Element-by-element work, written once. A back end runs any of the variants below over a
// range.

#ifndef RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
#define RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <variant>

#include "engine/numeric/groups.h"
#include "engine/numeric/integers.h"
#include "engine/numeric/key_order.h"
#include "engine/numeric/logits.h"
#include "engine/numeric/quantile.h"
#include "engine/numeric/scales.h"
#include "engine/numeric/signed_zeros.h"
#include "engine/numeric/take_along.h"
#include "engine/numeric/team.h"
#include "engine/numeric/threshold.h"
#include "engine/numeric/tiles.h"
#include "engine/numeric/uniform_draws.h"
#include "engine/numeric/weighted_draws.h"
#include "engine/numeric/weighted_quantile.h"

namespace riffle::engine {

// A variant of some functors, and of others for each width of element.
template <class... Plain>
struct OneOf {
  template <template <class> class... ByWidth>
  using Or = std::variant<Plain..., ByWidth<uint8_t>..., ByWidth<uint16_t>..., ByWidth<uint32_t>...,
                          ByWidth<uint64_t>...>;
};

struct Fill {
  ElementWriter to;
  uint64_t bits;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { to.Set(i, bits); }
};

struct WidenIntegers {
  IntegerReader from;
  int64_t* to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { to[i] = from[i]; }
};

// To float32 or float64.
struct ToReal {
  ElementReader from;
  ElementWriter to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    to.Set(i, to.width == 4 ? std::bit_cast<uint32_t>(static_cast<float>(from[i]))
                            : std::bit_cast<uint64_t>(from[i]));
  }
};

struct SpreadInteger {
  PerRow from;
  int64_t* to;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    to[i] = static_cast<int64_t>(from.IntegerAt(i));
  }
};

// For each offset, the length of the segment that ends there, up to `most`. Their running sums are
// the offsets of the shortened segments.
struct ShortenSegments {
  const int64_t* offsets;
  int64_t most;
  int64_t* lengths;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    lengths[i] = i == 0 ? 0 : std::min(offsets[i] - offsets[i - 1], most);
  }
};

// Counts the sorted elements that come before each of x or, if `right`, do not come after it.
template <class Bits>
struct Bisect {
  KeyEncoder<Bits> encode;
  const Bits* sorted;
  int64_t length;
  const Bits* x;
  bool right;
  IndexWriter places;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { Together<1>(i); }

  // A CPU overlaps the reads of several searches, as a GPU does those of its threads.
  template <int kCount>
  RIFFLE_HOST_DEVICE void Together(int64_t first) const {
    std::array<typename KeyEncoder<Bits>::Key, kCount> keys;
    std::array<int64_t, kCount> before{};
    for (int i = 0; i < kCount; ++i) keys[i] = encode(x[first + i]);
    int64_t left = length;
    if constexpr (kCount > 1) before.fill(SharedSteps(keys, left));
    // The same number of steps for every key, and no branch on the data.
    for (; left > 0; left /= 2) {
      const int64_t half = left - left / 2;
      std::array<Bits, kCount> read;  // Apart, so that the loop below is vectorised.
      for (int i = 0; i < kCount; ++i) read[i] = sorted[before[i] + half - 1];
      for (int i = 0; i < kCount; ++i) {
        const auto other = encode(read[i]);
        before[i] += half & -static_cast<int64_t>(Precedes(other, keys[i], right));
      }
    }
    for (int i = 0; i < kCount; ++i) places.Set(first + i, before[i]);
  }

  // Keys that are close, as they are in sorted data, take their first steps as one.
  template <class Keys>
  int64_t SharedSteps(const Keys& keys, int64_t& left) const {
    auto least = keys[0];
    auto greatest = least;
    for (const auto key : keys) {
      least = std::min(least, key);
      greatest = std::max(greatest, key);
    }
    int64_t before = 0;
    for (; left > 0; left /= 2) {
      const int64_t half = left - left / 2;
      const auto other = encode(sorted[before + half - 1]);
      if (Precedes(other, least, right) != Precedes(other, greatest, right)) break;
      if (Precedes(other, least, right) != 0) before += half;
    }
    return before;
  }
};

using Action =
    OneOf<Fill, WidenIntegers, ShortenSegments, TakeAlong<uint128_t>, QuantileOfRanked,
          QuantileOfSorted, RestoreZero, BoundsToKeys, EmitListed, CountMarksBeforeSegment,
          DescribeSlot, NumberSlot, DescribeRun, GroupOfSlot, GroupOfSorted, Scattering, ToReal,
          SpreadInteger, ShuffleFew, DrawFeistelKeys, ChooseLocation, RepairTile, RescaleBlock,
          RunThroughBlock<float>, RunThroughBlock<double>, WeighBestLogit, RaiseToGreatest,
          SetScale, FitScale>::Or<Bisect, TakeAlong, JoinKeys, FindKey>;

using TeamAction =
    std::variant<DrawIntegers, ShuffleMany, RangeAlong, RangeDown, WeighLogits<float>,
                 WeighLogits<double>, WeighBlock<float>, WeighBlock<double>,
                 DrawWaitingTimes<float, float>, DrawWaitingTimes<float, double>,
                 DrawWaitingTimes<double, float>, DrawWaitingTimes<double, double>,
                 FindGreatestWeight, SumSortedWeights>;

using Test = OneOf<SlotIsTaken>::Or<KeyIsBetween, IsWithinBounds, StartsGroup>;

struct IndexOutOfRange {
  IntegerReader indices;
  int64_t length;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const int64_t index = indices[i];
    return index < -length || index >= length;
  }
};

struct OffsetOutOfLine {
  IntegerReader offsets;
  int64_t count;
  int64_t length;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const int64_t offset = offsets[i];
    if (i == count - 1 && offset != length) return true;
    return i == 0 ? offset != 0 : offset < offsets[i - 1] || offset > length;
  }
};

template <class Bits>
struct OutOfOrder {
  KeyEncoder<Bits> encode;
  const Bits* elements;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    return i > 0 && encode(elements[i]) < encode(elements[i - 1]);
  }
};

struct OutsideInterval {
  ElementReader numbers;
  Interval allowed;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return !allowed.Has(numbers[i]); }
};

// Some also do their position's work, if it has no fault.
using Fault =
    OneOf<IndexOutOfRange, OffsetOutOfLine, SegmentIsEmpty, HasBits, OutsideInterval, DoesNotRise,
          FactorIsNotPositive, DrawTile, DrawByWeight<float>, DrawByWeight<double>, RaceIsSpoilt,
          LogitsAreSpoilt, DrawFromBest, ScaleIsBad, PickByWeight>::Or<OutOfOrder>;

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
