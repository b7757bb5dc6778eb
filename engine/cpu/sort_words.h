// Sorts words that all differ, on Highway's VQSort.

#ifndef RIFFLE_ENGINE_CPU_SORT_WORDS_H_
#define RIFFLE_ENGINE_CPU_SORT_WORDS_H_

#include <cstdint>
#include <span>

#include "engine/numeric/host_device.h"

namespace riffle::engine::cpu {

// On several threads if there are more than a few times `grain`. Word is uint64_t or uint128_t.
template <class Word>
void SortWords(std::span<Word> words, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SORT_WORDS_H_
