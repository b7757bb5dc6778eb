// Keys from elements, with the widest vectors that the processor has.

#ifndef RIFFLE_ENGINE_CPU_KEYS_H_
#define RIFFLE_ENGINE_CPU_KEYS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "engine/numeric/key_order.h"
#include "proto/bytes.h"

namespace riffle::engine::cpu {

// The untyped core of `ForEachBest`: `encode` is the KeyEncoder for elements of `width` bytes.
void ReduceKeys(int width, const void* encode, const void* elements, int64_t count, int64_t group,
                void* best);

// Calls visit(key, i) with the least key of the i-th run of `group` elements, in order. The last
// run may be short.
template <class Bits, class Visitor>
void ForEachBest(const KeyEncoder<Bits>& encode, std::span<const Bits> elements, int64_t group,
                 Visitor visit) {
  constexpr int64_t kBatch = 1024;
  std::array<typename KeyEncoder<Bits>::Key, kBatch> best;
  const int64_t length = std::ssize(elements);
  for (int64_t first = 0; first * group < length; first += kBatch) {
    const int64_t count = std::min(kBatch * group, length - first * group);
    ReduceKeys(sizeof(Bits), &encode, &elements[first * group], count, group, best.data());
    for (int64_t i = 0, groups = CeilDiv(count, group); i < groups; ++i) visit(best[i], first + i);
  }
}

// Calls visit(key, position) for each element, in order.
template <class Bits, class Visitor>
void ForEachKey(const KeyEncoder<Bits>& encode, std::span<const Bits> elements, Visitor visit) {
  ForEachBest(encode, elements, 1, visit);
}

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_KEYS_H_
