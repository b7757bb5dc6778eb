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
  std::array<Word, 127> sample;
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = words[i * words.size() / sample.size()];
  std::ranges::nth_element(sample, sample.begin() + sample.size() / 2);
  const Word pivot = sample[sample.size() / 2];
  size_t below = 0;
  for (Word& word : words) {
    std::swap(word, words[below]);
    below += words[below] < pivot;
  }
  return below;
}

template <class Word>
void SortInHalves(std::span<Word> words, int64_t grain, int splits_left) {
  if (splits_left == 0 || std::ssize(words) / 4 <= grain) return SortOnThisThread(words);
  const size_t middle = SplitNearMiddle(words);
  const std::array halves = {words.first(middle), words.subspan(middle)};
  ParallelFor(2, 1, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) SortInHalves(halves[i], grain, splits_left - 1);
  });
}

}  // namespace

template <class Word>
void SortWords(std::span<Word> words, int64_t grain) {
  SortInHalves(words, grain, std::bit_width(static_cast<unsigned>(Workers() - 1)));
}

template void SortWords(std::span<uint64_t>, int64_t);
template void SortWords(std::span<uint128_t>, int64_t);

}  // namespace riffle::engine::cpu
