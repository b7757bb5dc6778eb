// Element-by-element work, written once. A back end runs any of the variants below over a
// range.

#ifndef RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
#define RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_

#include <algorithm>
#include <cstdint>
#include <variant>

#include "engine/numeric/bisection.h"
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

using Action =
    OneOf<Fill, WidenIntegers, ShortenSegments, QuantileOfRanked, QuantileOfSorted, RestoreZero,
          BoundsToKeys, EmitListed, CountMarksBeforeSegment, DescribeSlot, NumberSlot, DescribeRun,
          GroupOfSlot, Scattering, ToReal, SpreadInteger, ShuffleFew, DrawFeistelKeys,
          ChooseLocation, RepairTile, RescaleBlock, RunThroughBlock<float>, RunThroughBlock<double>,
          WeighBestLogit, RaiseToGreatest, SetScale, FitScale>::Or<Bisect, JoinKeys, FindKey>;

using TeamAction =
    std::variant<DrawIntegers, ShuffleMany, RangeAlong, RangeDown, WeighLogits<float>,
                 WeighLogits<double>, WeighBlock<float>, WeighBlock<double>,
                 DrawWaitingTimes<float, float>, DrawWaitingTimes<float, double>,
                 DrawWaitingTimes<double, float>, DrawWaitingTimes<double, double>,
                 FindGreatestWeight, SumSortedWeights, PickByWeight>;

using Test = OneOf<SlotIsTaken>::Or<KeyIsBetween, IsWithinBounds, StartsGroup>;

struct IndexOutOfRange {
  IntegerReader indices;
  int64_t length;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return !IsInRange(indices[i], length); }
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

struct OutsideInterval {
  ElementReader numbers;
  Interval allowed;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return !allowed.Has(numbers[i]); }
};

// Some also do their position's work, if it has no fault.
using Fault =
    OneOf<IndexOutOfRange, OffsetOutOfLine, SegmentIsEmpty, HasBits, OutsideInterval, DoesNotRise,
          FactorIsNotPositive, DrawTile, DrawByWeight<float>, DrawByWeight<double>, RaceIsSpoilt,
          LogitsAreSpoilt, DrawFromBest, ScaleIsBad, DrawFromFew<float>, DrawFromFew<double>,
          TakeAlong<uint128_t>>::Or<EncodeInOrder, TakeAlong>;

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_FUNCTORS_H_
