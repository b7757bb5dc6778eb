#ifndef RIFFLE_ENGINE_CPU_RANKS_H_
#define RIFFLE_ENGINE_CPU_RANKS_H_

#include "absl/status/status.h"
#include "engine/numeric/ranking.h"
#include "engine/tuning.h"
#include "engine/workspace.h"

namespace riffle::engine::cpu {

absl::Status Rank(const Ranking& ranking, const Tuning& tuning, Workspace& workspace);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_RANKS_H_
