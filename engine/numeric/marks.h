// A bit for each position, from which the marked ones can be counted and listed.

#ifndef RIFFLE_ENGINE_NUMERIC_MARKS_H_
#define RIFFLE_ENGINE_NUMERIC_MARKS_H_

#include <cstdint>

#include "engine/numeric/elements.h"
#include "engine/numeric/integers.h"

namespace riffle::engine {

struct Marks {
  static constexpr int kWordBits = 64;

  int64_t length = 0;
  uint64_t* words = nullptr;
  int64_t* running = nullptr;  // How many are marked in each word and those before it.

  // One more than the positions need, so that those before the end can be counted like any others.
  RIFFLE_HOST_DEVICE int64_t word_count() const { return length / kWordBits + 1; }

  RIFFLE_HOST_DEVICE bool operator[](int64_t i) const {
    return (words[i >> 6] >> (i & 63) & 1) != 0;
  }
  RIFFLE_HOST_DEVICE int64_t CountBefore(int64_t i) const {
    return running[i >> 6] - CountOnes(words[i >> 6] >> (i & 63));
  }

  // The marked position that has `before` others before it.
  RIFFLE_HOST_DEVICE int64_t Find(int64_t before) const {
    const int64_t word =
        CountLeading(word_count(), [&](int64_t w) { return running[w] <= before; });
    const int64_t first = word * kWordBits;
    return first + CountLeading(kWordBits - 1, [&](int64_t bit) {
             return CountBefore(first + bit + 1) <= before;
           });
  }
};

// Readies a test for position i and those after it. Returns the position at which to ask again.
template <class Test>
RIFFLE_HOST_DEVICE int64_t Enter(Test& test, int64_t i) {
  if constexpr (requires { test.Enter(i); }) {
    return test.Enter(i);
  } else {
    return INT64_MAX;
  }
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_MARKS_H_
