// Sorts by counting: of a segment that is tiny, or in order or in reverse, or whose keys are close.

#ifndef RIFFLE_ENGINE_CPU_SORT_EASY_H_
#define RIFFLE_ENGINE_CPU_SORT_EASY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/numeric/sorting.h"

namespace riffle::engine::cpu {

int64_t EasySortScratchBytes(int64_t length);

// Says whether the segment was such a one. Most others are told from their first few elements.
template <class Bits>
bool SortIfEasy(const Sorting& sorting, const KeyEncoder<Bits>& encode, int64_t segment,
                std::span<std::byte> scratch, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SORT_EASY_H_
