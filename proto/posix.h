// Owners for POSIX handles.

#ifndef RIFFLE_PROTO_POSIX_H_
#define RIFFLE_PROTO_POSIX_H_

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

namespace riffle {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() {
    if (valid()) close(fd_);
  }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// mmap, undone when the last copy of the pointer goes.
absl::StatusOr<std::shared_ptr<std::byte>> Map(int64_t bytes, int protection, int flags, int fd);

}  // namespace riffle

#endif  // RIFFLE_PROTO_POSIX_H_
