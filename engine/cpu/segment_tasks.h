// Shares segments out between threads: the short ones side by side, and then each long one with all
// the threads in turn.

#ifndef RIFFLE_ENGINE_CPU_SEGMENT_TASKS_H_
#define RIFFLE_ENGINE_CPU_SEGMENT_TASKS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/numeric/segments.h"
#include "engine/workspace.h"

namespace riffle::engine::cpu {

// A grain that keeps a loop on the calling thread.
inline constexpr int64_t kSerial = int64_t{1} << 60;

// Calls run(segment, scratch, grain) for each segment that is not empty; its own loops should use
// that grain. `scratch_bytes` says what any segment up to a given length needs.
absl::Status ForEachSegment(const Segments& segments, int64_t grain, Workspace& workspace,
                            absl::FunctionRef<int64_t(int64_t length)> scratch_bytes,
                            absl::FunctionRef<void(int64_t, std::span<std::byte>, int64_t)> run);

}  // namespace riffle::engine::cpu

#endif  // RIFFLE_ENGINE_CPU_SEGMENT_TASKS_H_
