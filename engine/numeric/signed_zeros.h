// A ranking goes by keys, in which both zeros are one. Where a quantile picks a zero, these find
// the one that a stable sort would put at its rank.

#ifndef RIFFLE_ENGINE_NUMERIC_SIGNED_ZEROS_H_
#define RIFFLE_ENGINE_NUMERIC_SIGNED_ZEROS_H_

#include <cstdint>

#include "engine/numeric/marks.h"
#include "engine/numeric/quantile.h"

namespace riffle::engine {

template <class Bits>
struct KeyIsBetween {
  KeyReader<Bits> keys;
  typename KeyEncoder<Bits>::Key low;
  typename KeyEncoder<Bits>::Key span;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return keys[i] - low <= span; }
};

struct HasBits {
  ElementReader elements;
  uint64_t bits;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return elements.BitsAt(i) == bits; }
};

struct RestoreZero {
  Quantiles job;
  Marks negatives;
  Marks zeros;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    if (ElementReader{job.results.data, job.result_type}.BitsAt(i) != 0) return;
    const Ranking& ranking = job.ranking;
    const int64_t query = Divide(i, ranking.segments.count);
    const int64_t segment = i - query * ranking.segments.count;
    const int64_t begin = ranking.segments.BeginOf(segment);
    const int64_t end = begin + ranking.segments.LengthOf(segment);
    const Place place(ranking.q[query], ranking.numbers[segment]);
    const int64_t zeros_before = place.rank + (job.PicksUpper(place) ? 1 : 0) -
                                 (negatives.CountBefore(end) - negatives.CountBefore(begin));
    const int64_t position = zeros.Find(zeros.CountBefore(begin) + zeros_before);
    job.results.Copy(i, ranking.elements, position);
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SIGNED_ZEROS_H_
