// Owners for POSIX handles, and reads of small files.

#ifndef RIFFLE_PROTO_POSIX_H_
#define RIFFLE_PROTO_POSIX_H_

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/bytes.h"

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

inline constexpr int64_t kHugePage = 2 * kMiB;

// mmap, at the start of a huge page if possible, and undone when the last copy of the pointer goes.
absl::StatusOr<std::shared_ptr<std::byte>> Map(int64_t bytes, int protection, int flags, int fd);

// Of at most 1 MiB.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

// The same, if it has a PEM block of this kind. gRPC would only log that it has none.
absl::StatusOr<std::string> ReadPem(const std::string& path, std::string_view kind);

}  // namespace riffle

#endif  // RIFFLE_PROTO_POSIX_H_
