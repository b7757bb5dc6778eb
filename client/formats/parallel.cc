#include "client/formats/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "proto/host_memory.h"

namespace riffle::formats {

// Threads of its own rather than a pool's, which would not survive a fork.
void RunTasks(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::jthread> helpers;
  while (std::ssize(helpers) + 1 < std::min<int64_t>(count, UsableCores()))
    helpers.emplace_back(work);
  work();
}

}  // namespace riffle::formats
