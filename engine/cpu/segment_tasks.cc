#include "engine/cpu/segment_tasks.h"

#include <algorithm>
#include <atomic>

#include "engine/cpu/parallel.h"
#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle::engine::cpu {

absl::Status ForEachSegment(const Segments& segments, int64_t grain, Workspace& workspace,
                            absl::FunctionRef<int64_t(int64_t)> scratch_bytes,
                            absl::FunctionRef<void(int64_t, std::span<std::byte>, int64_t)> run) {
  const bool enough_rows = !segments.ragged && (segments.count >= 4 * int64_t{Workers()} ||
                                                segments.count % Workers() == 0);
  const int64_t longest_short =
      enough_rows ? segments.length : std::min(segments.length, 4 * grain);
  const bool any_short = segments.ragged || segments.length <= longest_short;
  const bool any_long = segments.length > longest_short;
  const int64_t tasks = std::clamp<int64_t>(segments.elements() / grain, 1,
                                            std::min<int64_t>(segments.count, Workers()));
  const int64_t task_bytes =
      any_short ? RoundUp(scratch_bytes(longest_short), Workspace::kGranule) : 0;
  const int64_t bytes = std::max(tasks * task_bytes, any_long ? scratch_bytes(segments.length) : 0);
  ASSIGN_OR_RETURN(const Buffer scratch, workspace.Allocate(bytes));
  if (workspace.dry()) return absl::OkStatus();

  const int64_t batch = std::max<int64_t>(grain * segments.count / segments.elements(), 1);
  std::atomic<int64_t> next = any_short ? 0 : segments.count;
  ParallelFor(tasks, 1, [&](int64_t task, int64_t) {
    for (int64_t i = next.fetch_add(batch); i < segments.count; i = next.fetch_add(batch)) {
      for (const int64_t end = std::min(i + batch, segments.count); i < end; ++i) {
        const int64_t length = segments.LengthOf(i);
        if (length > 0 && length <= longest_short)
          run(i, std::span(scratch->data() + task * task_bytes, task_bytes), kSerial);
      }
    }
  });
  for (int64_t i = 0; any_long && i < segments.count; ++i) {
    if (segments.LengthOf(i) > longest_short) run(i, std::span(scratch->data(), bytes), grain);
  }
  return absl::OkStatus();
}

}  // namespace riffle::engine::cpu
