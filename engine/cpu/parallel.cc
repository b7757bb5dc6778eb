#include "engine/cpu/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

#include "proto/host_memory.h"

namespace riffle::engine::cpu {

void ParallelFor(int64_t count, int64_t grain, absl::FunctionRef<void(int64_t, int64_t)> body) {
  grain = std::max<int64_t>(grain, 1);
  if (count <= grain) return body(0, count);
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, grain),
                    [&](const auto& range) { body(range.begin(), range.end()); });
}

int Workers() {
  static const int workers = UsableCores();
  return workers;
}

}  // namespace riffle::engine::cpu
