#include "proto/posix.h"

#include <sys/mman.h>

#include "proto/status.h"

namespace riffle {

absl::StatusOr<std::shared_ptr<std::byte>> Map(int64_t bytes, int protection, int flags, int fd) {
  void* start = mmap(nullptr, bytes, protection, flags, fd, 0);
  if (start == MAP_FAILED) {
    return Permanent(
        SystemError(absl::StatusCode::kResourceExhausted, "cannot map ", FormatBytes(bytes)));
  }
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(start),
                                    [bytes](std::byte* mapped) { munmap(mapped, bytes); });
}

}  // namespace riffle
