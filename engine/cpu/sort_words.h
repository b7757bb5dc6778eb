// Unstable sorts of unsigned words of 32 to 128 bits, on Highway's VQSort.

#ifndef RIFFLE_ENGINE_CPU_SORT_WORDS_H_
#define RIFFLE_ENGINE_CPU_SORT_WORDS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "engine/numeric/integers.h"
#include "engine/numeric/key_order.h"
#include "engine/tuning.h"

namespace riffle::engine::cpu {

// On several threads if there are more than a few times `grain`.
template <class Word>
void SortWords(std::span<Word> words, int64_t grain);

// The same, for words that are already split at `middle`.
template <class Word>
void SortHalves(std::span<Word> words, size_t middle, int64_t grain);

// The median of word_at(position) at a thousand positions, spread without a period.
template <class Word, class WordAt>
Word SampleMedian(int64_t length, WordAt word_at) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::array<Word, 1023> sample;
  for (uint64_t i = 0; i < sample.size(); ++i) {
    sample[i] = word_at(static_cast<int64_t>(MultiplyHigh(i * kGoldenRatio, length)));
  }
  std::ranges::nth_element(sample, sample.begin() + sample.size() / 2);
  return sample[sample.size() / 2];
}

// Calls visit(Bits(), layout) with the narrowest words that hold a key and a position below
// `length`.
template <class Visitor>
decltype(auto) WithWords(Dtype dtype, int64_t length, const Tuning& tuning, Visitor visit) {
  const auto position_bits = BitWidth(length - 1);
  return WithUnsigned(WidthOf(dtype), [&]<class Bits>(Bits bits) {
    if constexpr (sizeof(Bits) < 8) {
      if (8 * WidthOf(dtype) + position_bits <= tuning.narrow_word_bits)
        return visit(bits, WordLayout<uint64_t>{position_bits});
    }
    return visit(bits, WordLayout<uint128_t>{position_bits});
  });
}

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SORT_WORDS_H_
