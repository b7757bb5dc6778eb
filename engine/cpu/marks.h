#ifndef RIFFLE_ENGINE_CPU_MARKS_H_
#define RIFFLE_ENGINE_CPU_MARKS_H_

#include <cstdint>

#include "engine/numeric/functors.h"

namespace riffle::engine::cpu {

void Mark(const Test& test, const Marks& marks, int64_t grain);
void ListMarked(const Marks& marks, IndexWriter positions, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_MARKS_H_
