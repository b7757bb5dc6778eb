#ifndef RIFFLE_ENGINE_CPU_SELECT_H_
#define RIFFLE_ENGINE_CPU_SELECT_H_

#include "absl/status/status.h"
#include "engine/numeric/selection.h"
#include "engine/tuning.h"
#include "engine/workspace.h"

namespace riffle::engine::cpu {

// Backend::Select on the CPU.
absl::Status Select(const Selection& selection, const Tuning& tuning, Workspace& workspace);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SELECT_H_
