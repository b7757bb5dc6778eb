#include "engine/cpu/marks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBlockWords = 32;

template <class OneTest>
RIFFLE_VECTORISED void MarkWords(OneTest test, Marks marks, int64_t word, int64_t end_word) {
  int64_t valid_until = 0;
  for (; word < end_word; word += kBlockWords) {
    const int64_t words = std::min(kBlockWords, end_word - word);
    const int64_t first = word * Marks::kWordBits;
    const int64_t end = std::min(first + words * Marks::kWordBits, marks.length);
    std::array<uint8_t, kBlockWords * Marks::kWordBits> flags{};
    for (int64_t i = first; i < end;) {
      if (i >= valid_until) valid_until = Enter(test, i);
      // Apart, so that a test that looks back is vectorised for the rest.
      if (i <= 0) {
        flags[0] = test(i++);
        continue;
      }
      for (const int64_t stop = std::min(valid_until, end); i < stop; ++i)
        flags[i - first] = test(i);
    }
    for (int64_t w = 0; w < words; ++w) {
      marks.words[word + w] = PackWord(&flags[w * Marks::kWordBits]);
      marks.running[word + w] = CountOnes(marks.words[word + w]);
    }
  }
}

RIFFLE_VECTORISED void ListWords(const Marks marks, const IndexWriter positions, int64_t word,
                                 int64_t end_word) {
  for (int64_t slot = marks.CountBefore(word * Marks::kWordBits); word < end_word; ++word) {
    const int64_t first = word * Marks::kWordBits;
    if (marks.words[word] == UINT64_MAX) {
      for (int i = 0; i < Marks::kWordBits; ++i) positions.Set(slot++, first + i);
      continue;
    }
    for (uint64_t left = marks.words[word]; left != 0; left &= left - 1)
      positions.Set(slot++, first + std::countr_zero(left));
  }
}

}  // namespace

void Mark(const Test& test, const Marks& marks, int64_t grain) {
  ParallelFor(marks.word_count(), grain / Marks::kWordBits, [&](int64_t word, int64_t end) {
    std::visit([&](const auto& one) { MarkWords(one, marks, word, end); }, test);
  });
  std::inclusive_scan(marks.running, marks.running + marks.word_count(), marks.running);
}

void ListMarked(const Marks& marks, IndexWriter positions, int64_t grain) {
  ParallelFor(marks.word_count(), grain / Marks::kWordBits,
              [&](int64_t word, int64_t end) { ListWords(marks, positions, word, end); });
  positions.Set(marks.CountBefore(marks.length), marks.length);
}

}  // namespace riffle::engine::cpu
