// From the elements on either side of a quantile to its value.

#ifndef RIFFLE_ENGINE_NUMERIC_QUANTILE_H_
#define RIFFLE_ENGINE_NUMERIC_QUANTILE_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/numeric/ranking.h"

namespace riffle::engine {

enum class Method : uint8_t {
  kLinear,
  kLower,
  kHigher,
  kNearest,
  kMidpoint,
  kInvertedCdf,
  kMedian
};

// A ranking, and what to make of it. Results are by query, then by segment.
struct Quantiles {
  Ranking ranking;
  Method method = Method::kLinear;
  bool skip_nans = false;
  ElementType result_type;
  ElementWriter results;

  RIFFLE_HOST_DEVICE static bool Picks(Method method) {
    return method != Method::kLinear && method != Method::kMidpoint && method != Method::kMedian;
  }

  // For a method that picks an element.
  RIFFLE_HOST_DEVICE bool PicksUpper(Place place) const {
    if (method == Method::kNearest)
      return place.beyond > 0.5 || (place.beyond == 0.5 && place.rank % 2 == 1);
    if (method == Method::kInvertedCdf) return place.beyond > 0 && place.is_short_of_q;
    return method == Method::kHigher && place.beyond > 0;
  }

  // neighbours(place) is called only if the segment has a quantile.
  template <class GetNeighbours>
  RIFFLE_HOST_DEVICE void Write(int64_t query, int64_t segment, int64_t numbers,
                                GetNeighbours neighbours) const {
    uint64_t bits = result_type.nan();
    if (numbers > 0 && (skip_nans || numbers == ranking.segments.LengthOf(segment))) {
      const Place place(ranking.q[query], numbers);
      bits = Combine(place, neighbours(place));
    }
    results.Set(query * ranking.segments.count + segment, bits);
  }

 private:
  RIFFLE_HOST_DEVICE uint64_t Combine(Place place, Neighbours pair) const {
    if (Picks(method)) return PicksUpper(place) ? pair.upper : pair.lower;
    if (place.beyond == 0) pair.upper = pair.lower;
    const double t = method == Method::kLinear ? place.beyond : 0.5;
    const ElementType& type = ranking.elements.type;
    if (type.is_time()) return BetweenTimes(pair, t);
    const double value = type.is_float() ? BetweenFloats(pair, t) : BetweenIntegers(pair, t);
    // Adding zero leaves one kind of zero.
    return std::isnan(value) ? result_type.nan() : std::bit_cast<uint64_t>(value + 0.0);
  }

  // From the nearer end, as NumPy does, so that results rise with t.
  RIFFLE_HOST_DEVICE static double Interpolate(double a, double b, double gap, double t) {
    return t < 0.5 ? a + gap * t : b - gap * (1 - t);
  }

  RIFFLE_HOST_DEVICE double BetweenFloats(Neighbours pair, double t) const {
    const double a = ranking.elements.type.ToDouble(pair.lower);
    const double b = ranking.elements.type.ToDouble(pair.upper);
    if (std::isinf(a) || std::isinf(b)) return a + b;
    if (method == Method::kMedian) return std::isinf(a + b) ? a / 2 + b / 2 : (a + b) / 2;
    if (std::isinf(b - a)) return 2 * Interpolate(a / 2, b / 2, b / 2 - a / 2, t);
    return Interpolate(a, b, b - a, t);
  }

  RIFFLE_HOST_DEVICE double BetweenIntegers(Neighbours pair, double t) const {
    const ElementType& type = ranking.elements.type;
    const int128_t a = type.ToInteger(pair.lower);
    const int128_t b = type.ToInteger(pair.upper);
    if (method == Method::kMedian) return static_cast<double>(a + b) / 2;
    return Interpolate(type.ToDouble(pair.lower), type.ToDouble(pair.upper),
                       static_cast<double>(static_cast<uint64_t>(b - a)), t);
  }

  // Fractions of the unit are dropped, as NumPy drops them.
  RIFFLE_HOST_DEVICE uint64_t BetweenTimes(Neighbours pair, double t) const {
    const ElementType& type = ranking.elements.type;
    if (method == Method::kMedian)
      return static_cast<uint64_t>((type.ToInteger(pair.lower) + type.ToInteger(pair.upper)) / 2);
    const auto gap = static_cast<double>(pair.upper - pair.lower);
    return t < 0.5 ? pair.lower + static_cast<uint64_t>(gap * t)
                   : pair.upper - static_cast<uint64_t>(gap * (1 - t));
  }
};

struct QuantileOfRanked {
  Quantiles job;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const Ranking& ranking = job.ranking;
    const int64_t segment = Divide(i, ranking.queries);
    const int64_t numbers = ranking.segments.LengthOf(segment) > 0 ? ranking.numbers[segment] : 0;
    job.Write(i - segment * ranking.queries, segment, numbers,
              [&](Place) { return ranking.neighbours[i]; });
  }
};

// How many of a sorted segment's elements come before its NaNs.
RIFFLE_HOST_DEVICE int64_t CountSortedNumbers(const ElementReader& sorted, const Segments& segments,
                                              int64_t segment) {
  const int64_t begin = segments.BeginOf(segment);
  const int64_t length = segments.LengthOf(segment);
  const auto is_number = [&](int64_t i) { return !sorted.type.IsNan(sorted.BitsAt(begin + i)); };
  return length == 0 || is_number(length - 1) ? length : CountLeading(length, is_number);
}

// For elements that are sorted within their segments.
struct QuantileOfSorted {
  Quantiles job;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const ElementReader& sorted = job.ranking.elements;
    const int64_t segment = Divide(i, job.ranking.queries);
    const int64_t begin = job.ranking.segments.BeginOf(segment);
    const int64_t numbers = CountSortedNumbers(sorted, job.ranking.segments, segment);
    job.Write(i - segment * job.ranking.queries, segment, numbers, [&](Place place) {
      return Neighbours{sorted.BitsAt(begin + place.rank),
                        sorted.BitsAt(begin + std::min(place.rank + 1, numbers - 1))};
    });
  }
};

struct SegmentIsEmpty {
  Segments segments;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return segments.LengthOf(i) == 0; }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_QUANTILE_H_
