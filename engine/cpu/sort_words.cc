#include "engine/cpu/sort_words.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>

#include "engine/cpu/parallel.h"

namespace riffle::engine::cpu {
namespace {

template <class Word>
void SortOnThisThread(std::span<Word> words) {
  using Lane = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  thread_local const hwy::Sorter sorter;
  sorter(reinterpret_cast<Lane*>(words.data()), words.size(), hwy::SortAscending());
}

// Moves the words below a sampled median to the front, without branches, and counts them.
template <class Word>
size_t SplitNearMiddle(std::span<Word> words) {
  const Word pivot = SampleMedian<Word>(std::ssize(words), [&](int64_t i) { return words[i]; });
  size_t below = 0;
  for (Word& word : words) {
    std::swap(word, words[below]);
    below += words[below] < pivot;
  }
  return below;
}

// Enough to give each thread a part or two.
int Splits() {
  return Workers() <= 2 ? Workers() - 1 : std::bit_width(static_cast<unsigned>(Workers() - 1)) + 1;
}

template <class Word>
void SortSplit(std::span<Word> words, size_t middle, int64_t grain, int splits_left) {
  const std::array halves = {words.first(middle), words.subspan(middle)};
  ParallelFor(2, 1, [&](int64_t first, int64_t end) {
    for (const std::span<Word> half : std::span(halves).subspan(first, end - first)) {
      if (splits_left <= 0 || std::ssize(half) / 4 <= grain) {
        SortOnThisThread(half);
      } else {
        SortSplit(half, SplitNearMiddle(half), grain, splits_left - 1);
      }
    }
  });
}

}  // namespace

template <class Word>
void SortHalves(std::span<Word> words, size_t middle, int64_t grain) {
  SortSplit(words, middle, grain, Splits() - 1);
}

template <class Word>
void SortWords(std::span<Word> words, int64_t grain) {
  if (std::ssize(words) / 4 <= grain || Workers() == 1) return SortOnThisThread(words);
  SortHalves(words, SplitNearMiddle(words), grain);
}

template void SortWords(std::span<uint32_t>, int64_t);
template void SortWords(std::span<uint64_t>, int64_t);
template void SortWords(std::span<uint128_t>, int64_t);
template void SortHalves(std::span<uint32_t>, size_t, int64_t);
template void SortHalves(std::span<uint64_t>, size_t, int64_t);
template void SortHalves(std::span<uint128_t>, size_t, int64_t);

}  // namespace riffle::engine::cpu
