// Element-by-element work on groups of equal keys.

#ifndef RIFFLE_ENGINE_NUMERIC_GROUPS_H_
#define RIFFLE_ENGINE_NUMERIC_GROUPS_H_

#include <cstdint>

#include "engine/numeric/key_table.h"
#include "engine/numeric/marks.h"

namespace riffle::engine {

// For sorted keys, of which a group may also start where `earlier` has a mark.
template <class Bits>
struct StartsGroup {
  KeyReader<Bits> keys;
  Marks earlier;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    const bool differs = (i == 0) | (keys[i] != keys[i - (i > 0 ? 1 : 0)]);
    return earlier.words == nullptr ? differs : differs | earlier[i];
  }
};

struct SlotIsTaken {
  const KeySlot* slots;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return slots[i].not_first != 0; }
};

// What is known of each group. Nobody wants what is null.
struct GroupFacts {
  ElementWriter values;
  IndexWriter firsts;
  int64_t* counts = nullptr;
};

struct DescribeSlot {
  ElementReader elements;
  const KeySlot* slots;
  IntegerReader taken;
  GroupFacts facts;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const KeySlot slot = slots[taken[i]];
    const uint32_t first = ~slot.not_first;
    facts.values.Copy(i, elements, first);
    facts.firsts.Set(i, first);
    if (facts.counts != nullptr) facts.counts[i] = slot.count;
  }
};

// Puts each group's number in place of its first position, for `KeyTable::Find` to give.
struct NumberSlot {
  KeySlot* slots;
  IntegerReader taken;
  IntegerReader order;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    slots[taken[order[i]]].not_first = ~static_cast<uint32_t>(i);
  }
};

struct DescribeRun {
  ElementReader sorted;
  IntegerReader order;
  IntegerReader starts;
  GroupFacts facts;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t start = starts[i];
    facts.values.Copy(i, sorted, start);
    if (facts.firsts.data != nullptr) facts.firsts.Set(i, order[start]);
    if (facts.counts != nullptr) facts.counts[i] = starts[i + 1] - start;
  }
};

struct InvertPermutation {
  IntegerReader permutation;
  IndexWriter inverse;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { inverse.Set(permutation[i], i); }
};

// Gives each sorted element's group to the position that the element came from.
struct ScatterGroups {
  IntegerReader order;
  Marks starts;
  IntegerReader numbers;  // If it has data, each group's number.
  IndexWriter inverse;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t group = starts.CountBefore(i + 1) - 1;
    inverse.Set(order[i], numbers.data == nullptr ? group : numbers[group]);
  }
};

// Joins `per_word` neighbouring keys of a row, of `bits` each, into one key with the same order.
template <class Bits>
struct JoinKeys {
  KeyReader<Bits> keys;
  int64_t columns;
  int64_t words;  // In a row.
  int per_word;
  int bits;
  uint64_t* joined;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t row = Divide(i, words);
    const int64_t first = (i - row * words) * per_word;
    uint64_t word = keys[row * columns + first];
    for (int64_t column = first + 1; column < first + per_word && column < columns; ++column)
      word = word << bits | keys[row * columns + column];
    joined[i] = word;
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_GROUPS_H_
