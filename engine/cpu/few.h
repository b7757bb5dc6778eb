// Ranks a few elements in vector registers, which is quicker than any sort of them.

#ifndef RIFFLE_ENGINE_CPU_FEW_H_
#define RIFFLE_ENGINE_CPU_FEW_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "engine/cpu/keys.h"
#include "engine/cpu/vectorised.h"
#include "engine/numeric/key_order.h"

namespace riffle::engine::cpu {

// The work grows as its square.
inline constexpr int64_t kFew = 96;

// Counts, for each element, those that come before it.
template <class Bits, class Key>
RIFFLE_VECTORISED static void RankFew(const KeyEncoder<Bits> encode, const Bits* elements,
                                      Key length, Key* __restrict ranks) {
  constexpr Key kLanes = 64 / sizeof(Key);
  alignas(64) std::array<Key, kFew> keys;
  for (Key first = 0; first < length; first += kLanes) std::fill_n(&keys[first], kLanes, 0);
  for (Key i = 0; i < length; ++i) keys[i] = encode(elements[i]);
  for (Key first = 0; first < length; first += kLanes) {
    const Key* mine = &keys[first];
    std::array<Key, kLanes> before{};
    const auto count = [&](Key other, Key end, auto wins_a_tie) {
      for (; other < end; ++other) {
#pragma GCC unroll 1
        for (Key i = 0; i < kLanes; ++i)
          before[i] += Precedes(keys[other], mine[i], wins_a_tie(other, i));
      }
    };
    // Positions need comparing only within the vector.
    const Key end = std::min(first + kLanes, length);
    count(0, first, [](Key, Key) { return true; });
    count(first, end, [&](Key other, Key i) { return other < first + i; });
    count(end, length, [](Key, Key) { return false; });
    std::ranges::copy(before, ranks + first);
  }
}

// Calls visit(position, rank) for each of up to kFew elements.
template <class Bits, class Visitor>
void ForEachRank(const KeyEncoder<Bits>& encode, std::span<const Bits> elements, Visitor visit) {
  using Key = typename KeyEncoder<Bits>::Key;
  const int64_t length = std::ssize(elements);
  std::array<Key, kFew> ranks;
  // Filling a vector takes longer than so few comparisons.
  if (length <= 4) {
    ranks[0] = 0;
    for (int64_t i = 1; i < length; ++i) {
      ranks[i] = i;
      for (int64_t j = 0; j < i; ++j) {
        const bool passes = encode(elements[i]) < encode(elements[j]);
        ranks[i] -= passes;
        ranks[j] += passes;
      }
    }
  } else {
    RankFew<Bits, Key>(encode, elements.data(), length, ranks.data());
  }
  for (int64_t i = 0; i < length; ++i) visit(i, ranks[i]);
}

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_FEW_H_
