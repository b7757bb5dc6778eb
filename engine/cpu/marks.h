#ifndef RIFFLE_ENGINE_CPU_MARKS_H_
#define RIFFLE_ENGINE_CPU_MARKS_H_

#include <cstdint>
#include <cstring>

#include "engine/numeric/functors.h"

namespace riffle::engine::cpu {

// From a byte of 0 or 1 for each bit.
inline uint64_t PackWord(const uint8_t* flags) {
  uint64_t word = 0;
  for (int i = 0; i < Marks::kWordBits; i += 8) {
    uint64_t eight = 0;
    std::memcpy(&eight, flags + i, sizeof eight);
    word |= (eight * 0x0102040810204080 >> 56) << i;
  }
  return word;
}

void Mark(const Test& test, const Marks& marks, int64_t grain);
void ListMarked(const Marks& marks, IndexWriter positions, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_MARKS_H_
