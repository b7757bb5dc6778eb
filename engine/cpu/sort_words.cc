#include "engine/cpu/sort_words.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>

#include "engine/cpu/keys.h"
#include "engine/cpu/parallel.h"

namespace riffle::engine::cpu {
namespace {

// Insertion without branches: each word passes through all the sorted ones.
template <class Word>
void SortFew(std::span<Word> words) {
  for (size_t sorted = 1; sorted < words.size(); ++sorted) {
    Word carried = words[sorted];
    for (Word& word : words.first(sorted)) {
      const Word least = word < carried ? word : carried;
      carried ^= word ^ least;
      word = least;
    }
    words[sorted] = carried;
  }
}

template <class Word>
void SortOnThisThread(std::span<Word> words) {
  // VQSort takes a third of a microsecond to start.
  if (words.size() <= (sizeof(Word) == 16 ? 20 : 32)) return SortFew(words);
  using Lane = std::conditional_t<sizeof(Word) == 16, hwy::uint128_t, Word>;
  thread_local const hwy::Sorter sorter;
  sorter(reinterpret_cast<Lane*>(words.data()), words.size(), hwy::SortAscending());
}

// Moves the words below a sampled median to the front, and counts them. The first and last blocks
// are set aside, which leaves room at each end; each next block is taken from the end with less.
template <class Word>
size_t SplitNearMiddle(std::span<Word> words) {
  constexpr size_t kBlock = 1024;
  const Word pivot = SampleMedian<Word>(std::ssize(words), [&](int64_t i) { return words[i]; });
  std::array<Word, 2 * kBlock> aside;
  std::array<Word, 2 * kBlock + kSplitSlack> lesser;
  std::array<Word, 2 * kBlock + kSplitSlack> others;
  Word* front = words.data();
  Word* back = front + words.size();
  const auto place = [&](std::span<const Word> block) {
    const size_t below = Split(block, pivot, lesser.data(), others.data());
    front = std::copy_n(lesser.data(), below, front);
    back = std::copy_backward(others.data(), others.data() + (block.size() - below), back);
  };

  const size_t margin = std::min(kBlock, words.size() / 2);
  std::copy_n(back - margin, margin, std::copy_n(front, margin, aside.data()));
  for (std::span<Word> unread(front + margin, back - margin); !unread.empty();) {
    const size_t size = std::min(margin, unread.size());
    const bool from_front = unread.data() - front <= back - (unread.data() + unread.size());
    place(from_front ? unread.first(size) : unread.last(size));
    unread = unread.subspan(from_front ? size : 0, unread.size() - size);
  }
  place(std::span(aside).first(2 * margin));
  return front - words.data();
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
