// What a search for quantiles reads, where its results go, and what a bracket tells of a rank.

#ifndef RIFFLE_ENGINE_NUMERIC_RANKING_H_
#define RIFFLE_ENGINE_NUMERIC_RANKING_H_

#include <algorithm>
#include <cstdint>

#include "engine/numeric/elements.h"
#include "engine/numeric/segments.h"

namespace riffle::engine {

// Where a quantile lies among `numbers` sorted elements: `beyond` of the way from one to the next.
struct Place {
  // In float64, as NumPy has it.
  RIFFLE_HOST_DEVICE Place(double q, int64_t numbers) {
    const double place = q * static_cast<double>(numbers - 1);
    rank = static_cast<int64_t>(place);
    beyond = place - static_cast<double>(rank);
    is_short_of_q = static_cast<double>(rank + 1) < q * static_cast<double>(numbers);
  }

  int64_t rank;
  double beyond;
  bool is_short_of_q;  // The elements up to the rank's are less than q of them all.
};

// The bits of the elements at a place's rank and at the next, which is unspecified if `beyond` is
// 0. A zero may have the wrong sign.
struct Neighbours {
  uint64_t lower;
  uint64_t upper;
};

// NaNs are left out. Nothing is written for an empty segment, and no neighbours for one of only
// NaNs.
struct Ranking {
  ElementReader elements;
  Segments segments;
  const double* q = nullptr;
  int64_t queries = 0;
  int64_t* numbers = nullptr;        // For each segment, how many are not NaN.
  Neighbours* neighbours = nullptr;  // For each segment and query.
};

// A rank that is sought in ever shorter lists of keys.
template <class Key>
struct Quarry {
  enum State : uint8_t { kInList, kFound, kLost };

  int64_t rank;
  Key key;
  State state;
};

// What one read of a list found out about two keys that were drawn from it. The keys between them
// were kept, and are the next list; those at an end were either kept or counted.
template <class Key, class Count>
struct KeyBracket {
  Key low;
  Key high;
  Count below;
  Count at_low;
  Count kept;
  Count at_high;

  RIFFLE_HOST_DEVICE Quarry<Key> Follow(Quarry<Key> quarry, int64_t capacity) const {
    if (quarry.state != Quarry<Key>::kInList) return quarry;
    const int64_t rank = quarry.rank - static_cast<int64_t>(below + at_low);
    const auto length = static_cast<int64_t>(kept);
    if (rank < 0 && -rank <= static_cast<int64_t>(at_low)) return {0, low, Quarry<Key>::kFound};
    if (rank >= length && rank - length < static_cast<int64_t>(at_high))
      return {0, high, Quarry<Key>::kFound};
    const bool in_list = rank >= 0 && rank < length && length <= capacity;
    return {rank, 0, in_list ? Quarry<Key>::kInList : Quarry<Key>::kLost};
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_RANKING_H_
