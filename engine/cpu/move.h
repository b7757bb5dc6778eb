// Backend's primitives that only move bytes, on the CPU. `grain` is as in CpuTuning.

#ifndef RIFFLE_ENGINE_CPU_MOVE_H_
#define RIFFLE_ENGINE_CPU_MOVE_H_

#include "engine/backend.h"

namespace riffle::engine::cpu {

// Says whether every index was in range.
bool Gather(const RowGather& gather, int64_t grain);
void Transpose(const Transposition& transposition, int64_t grain);
void CopyRows(const RowCopy& copy, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_MOVE_H_
