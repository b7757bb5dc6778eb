// Keys from elements and back, with the widest vectors that the processor has.

#ifndef RIFFLE_ENGINE_CPU_KEYS_H_
#define RIFFLE_ENGINE_CPU_KEYS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "engine/numeric/key_order.h"
#include "engine/numeric/ranking.h"
#include "proto/bytes.h"

namespace riffle::engine::cpu {

// 1 if a key comes before another, and otherwise 0; with no branch, so that loops vectorise.
template <class Key>
inline Key Precedes(Key key, Key other, bool wins_a_tie) {
  return Key{key < other} | (Key{key == other} & Key{wins_a_tie});
}

// Highway picks between plain functions, so these are one, which is told the types' widths.
struct VectorLoop {
  enum Kind : uint8_t { kEncode, kBestOfGroups, kDecode, kSplit, kSift };

  Kind kind;
  int width;            // Of an element.
  const void* setting;  // The KeyEncoder, or the pivot.
  const void* from;
  int64_t count;
  void* to;
  void* others = nullptr;  // For kSplit; for kSift, the bracket.
  int64_t group = 0;       // For kBestOfGroups.
};

int64_t RunVectorLoop(const VectorLoop& loop);

// Says whether any of the keys is ambiguous.
template <class Bits>
bool EncodeKeys(const KeyEncoder<Bits>& encode, std::span<const Bits> elements,
                typename KeyEncoder<Bits>::Key* keys) {
  return RunVectorLoop({VectorLoop::kEncode, sizeof(Bits), &encode, elements.data(),
                        std::ssize(elements), keys}) != 0;
}

// Keys of the elements' own width can be decoded in place.
template <class Bits>
void DecodeKeys(const KeyEncoder<Bits>& encode,
                std::span<const typename KeyEncoder<Bits>::Key> keys, Bits* elements) {
  RunVectorLoop(
      {VectorLoop::kDecode, sizeof(Bits), &encode, keys.data(), std::ssize(keys), elements});
}

// Each of `Split`'s outputs may be written this far past its last word.
inline constexpr int64_t kSplitSlack = 64;

// `Split` for the words that no vector takes.
template <class Word>
int64_t SplitOneByOne(std::span<const Word> words, Word pivot, Word* lesser, Word* others) {
  int64_t below = 0;
  for (int64_t i = 0; i < std::ssize(words); ++i) {
    lesser[below] = others[i - below] = words[i];
    below += words[i] < pivot;
  }
  return below;
}

// Copies the words below the pivot to `lesser` and the rest to `others`; returns how many are
// below.
template <class Word>
int64_t Split(std::span<const Word> words, Word pivot, Word* lesser, Word* others) {
  if constexpr (sizeof(Word) <= 8) {
    return RunVectorLoop({VectorLoop::kSplit, sizeof(Word), &pivot, words.data(), std::ssize(words),
                          lesser, others});
  } else {
    return SplitOneByOne(words, pivot, lesser, others);
  }
}

// Adds to the bracket's counts of the keys below it and at its ends. Copies those strictly between
// to `inside`, which needs `kSplitSlack` more, and returns how many they are.
template <class Key>
int64_t SiftKeys(std::span<const Key> keys, KeyBracket<Key, int64_t>& bracket, Key* inside) {
  return RunVectorLoop(
      {VectorLoop::kSift, sizeof(Key), nullptr, keys.data(), std::ssize(keys), inside, &bracket});
}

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
    RunVectorLoop({.kind = group == 1 ? VectorLoop::kEncode : VectorLoop::kBestOfGroups,
                   .width = sizeof(Bits),
                   .setting = &encode,
                   .from = &elements[first * group],
                   .count = count,
                   .to = best.data(),
                   .group = group});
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
