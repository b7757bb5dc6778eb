#ifndef RIFFLE_ENGINE_CPU_HASH_H_
#define RIFFLE_ENGINE_CPU_HASH_H_

#include <cstdint>

#include "engine/numeric/key_table.h"

namespace riffle::engine::cpu {

int64_t EstimateDistinct(const Hashing& hashing, int64_t grain);
void Tally(const Hashing& hashing, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_HASH_H_
