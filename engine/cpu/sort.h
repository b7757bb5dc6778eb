#ifndef RIFFLE_ENGINE_CPU_SORT_H_
#define RIFFLE_ENGINE_CPU_SORT_H_

#include "absl/status/status.h"
#include "engine/numeric/sorting.h"
#include "engine/tuning.h"
#include "engine/workspace.h"

namespace riffle::engine::cpu {

// Backend::Sort on the CPU.
absl::Status Sort(const Sorting& sorting, const Tuning& tuning, Workspace& workspace);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SORT_H_
