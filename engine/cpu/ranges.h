// Primitives over a range of positions.

#ifndef RIFFLE_ENGINE_CPU_RANGES_H_
#define RIFFLE_ENGINE_CPU_RANGES_H_

#include <cstdint>
#include <optional>

#include "engine/numeric/functors.h"

namespace riffle::engine::cpu {

void ForEach(int64_t count, const Action& action, int64_t grain);
void ForEachByTeam(int64_t count, const TeamAction& action, int64_t grain);
std::optional<int64_t> FindFirst(int64_t count, const Fault& fault, int64_t grain);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_RANGES_H_
