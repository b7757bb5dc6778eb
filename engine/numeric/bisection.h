// Binary searches of a sorted array. It is turned into keys once, so that a step is one comparison.

#ifndef RIFFLE_ENGINE_NUMERIC_BISECTION_H_
#define RIFFLE_ENGINE_NUMERIC_BISECTION_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/numeric/integers.h"
#include "engine/numeric/key_order.h"

namespace riffle::engine {

// Writes an element's key, and says whether it belongs before the one that it follows.
template <class Bits>
struct EncodeInOrder {
  KeyEncoder<Bits> encode;
  const Bits* elements;
  Bits* keys;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const auto key = encode(elements[i]);
    keys[i] = static_cast<Bits>(key);
    return i > 0 && key < encode(elements[i - 1]);
  }
};

// Counts the sorted keys that come before each of x or, if `right`, do not come after it.
template <class Bits>
struct Bisect {
  using Key = typename KeyEncoder<Bits>::Key;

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
    if (length <= INT32_MAX) return Search<kCount>(first, static_cast<uint32_t>(length));
    Search<kCount>(first, static_cast<uint64_t>(length));
  }

  template <int kCount, class Count>
  RIFFLE_HOST_DEVICE void Search(int64_t first, Count left) const {
    std::array<Key, kCount> bounds;  // The least keys that do not count, modulo their range.
    for (int i = 0; i < kCount; ++i) bounds[i] = encode(x[first + i]) + Key{right};
    std::array<Count, kCount> before{};
    if constexpr (kCount > 1) before.fill(SharedSteps(bounds, left));
    // The same number of steps for every key, and no branch on the data.
    for (; left > 0; left /= 2) {
      const Count half = left - left / 2;
      std::array<Bits, kCount> read;  // Apart, so that the loop below is vectorised.
      for (int i = 0; i < kCount; ++i) read[i] = sorted[before[i] + half - 1];
      for (int i = 0; i < kCount; ++i) before[i] += half & -static_cast<Count>(read[i] < bounds[i]);
    }
    for (int i = 0; i < kCount; ++i)
      places.Set(first + i, right && bounds[i] == 0 ? length : static_cast<int64_t>(before[i]));
  }

  // Bounds that are close, as they are in sorted data, take their first steps as one.
  template <class Keys, class Count>
  Count SharedSteps(const Keys& bounds, Count& left) const {
    Key least = bounds[0];
    Key greatest = least;
    for (const Key bound : bounds) {
      least = std::min(least, bound);
      greatest = std::max(greatest, bound);
    }
    Count before = 0;
    for (; left > 0; left /= 2) {
      const Count half = left - left / 2;
      const Key other = sorted[before + half - 1];
      if ((other < least) != (other < greatest)) break;
      if (other < least) before += half;
    }
    return before;
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_BISECTION_H_
