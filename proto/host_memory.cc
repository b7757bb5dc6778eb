#include "proto/host_memory.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>

#include "proto/bytes.h"
#include "proto/posix.h"

namespace riffle {
namespace {

absl::StatusOr<std::shared_ptr<std::byte>> MapHugePages(int64_t bytes) {
  ASSIGN_OR_RETURN(auto pages, Map(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  madvise(pages.get(), bytes, MADV_HUGEPAGE);
  return pages;
}

}  // namespace

absl::StatusOr<std::shared_ptr<std::byte>> HostMemory::Allocate(int64_t bytes) {
  if (bytes >= kHugePage) return pages_->Take(RoundUp(bytes, kHugePage), MapHugePages);
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(::operator new(bytes)),
                                    [](std::byte* block) { ::operator delete(block); });
}

int64_t UsableHostBytes() {
  int64_t usable = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (int64_t limit = 0; std::ifstream(file) >> limit) usable = std::min(usable, limit);
  }
  return usable;
}

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace riffle
