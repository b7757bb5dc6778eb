// Loops on oneTBB that stay on the calling thread when the work is small.

#ifndef RIFFLE_ENGINE_CPU_PARALLEL_H_
#define RIFFLE_ENGINE_CPU_PARALLEL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace riffle::engine::cpu {

// Calls `body` on ranges that together cover 0 to `count`, each about `grain` or longer.
void ParallelFor(int64_t count, int64_t grain, absl::FunctionRef<void(int64_t, int64_t)> body);

// How many threads a loop may use.
int Workers();

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_PARALLEL_H_
