#ifndef RIFFLE_ENGINE_CPU_MAP_H_
#define RIFFLE_ENGINE_CPU_MAP_H_

#include <cstdint>

#include "engine/numeric/mapping.h"

namespace riffle::engine::cpu {

void Map(const Mapping& mapping, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_MAP_H_
