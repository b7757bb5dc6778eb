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

// In a table that has overflowed, every one is.
struct SlotIsTaken {
  KeyTable table;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    return (table.not_positions[i] | *table.overflowed) != 0;
  }
};

// What is known of each group. Nobody wants what is null.
struct GroupFacts {
  ElementWriter values;
  IndexWriter firsts;
  int64_t* counts = nullptr;
};

struct DescribeSlot {
  ElementReader elements;
  KeyTable table;
  IntegerReader taken;
  GroupFacts facts;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    const int64_t slot = taken[i];
    const uint32_t first = ~table.not_positions[slot];
    facts.values.Copy(i, elements, first);
    facts.firsts.Set(i, first);
    if (facts.counts != nullptr) facts.counts[i] = table.counts[slot];
  }
};

struct NumberSlot {
  IntegerReader taken;
  IntegerReader order;
  uint32_t* numbers;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    numbers[taken[order[i]]] = static_cast<uint32_t>(i);
  }
};

struct GroupOfSlot {
  const uint32_t* slots;
  const uint32_t* numbers;
  IndexWriter groups;

  RIFFLE_HOST_DEVICE uint32_t Fetch(int64_t i) const { return numbers[ReadOnce(slots + i)]; }
  RIFFLE_HOST_DEVICE void Store(int64_t i, uint32_t group) const { groups.Set(i, group); }
  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { Store(i, Fetch(i)); }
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

// to[permutation[i]] = the number of the group that sorted position i is in.
struct Scattering {
  int64_t count;
  IntegerReader permutation;
  Marks starts;           // Of the groups. Without any, each position is a group.
  IntegerReader numbers;  // For each group. Without any, they count from 0.
  IndexWriter to;

  RIFFLE_HOST_DEVICE int64_t ValueAt(int64_t i) const {
    const int64_t group = starts.words == nullptr ? i : starts.CountBefore(i + 1) - 1;
    return numbers.data == nullptr ? group : numbers[group];
  }
  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { to.Set(permutation[i], ValueAt(i)); }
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
