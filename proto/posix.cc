#include "proto/posix.h"

#include <sys/mman.h>

#include <fstream>

#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle {
namespace {

// Only a hint: if another thread takes the place first, the mapping merely gets small pages.
void* FreePlaceForHugePages(int64_t bytes) {
  size_t room = static_cast<size_t>(bytes) + kHugePage;
  void* place = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (place == MAP_FAILED) return nullptr;
  munmap(place, room);
  return std::align(kHugePage, bytes, place, room);
}

}  // namespace

absl::StatusOr<std::shared_ptr<std::byte>> Map(int64_t bytes, int protection, int flags, int fd) {
  void* start = mmap(FreePlaceForHugePages(bytes), bytes, protection, flags, fd, 0);
  if (start == MAP_FAILED) {
    return Permanent(
        SystemError(absl::StatusCode::kResourceExhausted, "cannot map ", FormatBytes(bytes)));
  }
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(start),
                                    [bytes](std::byte* mapped) { munmap(mapped, bytes); });
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents(kMiB + 1, '\0');
  file.read(contents.data(), std::ssize(contents));
  if (file.good()) return Invalid(Quote(path), " is over the limit of 1 MiB");
  if (!file.eof())
    return SystemError(absl::StatusCode::kInvalidArgument, "cannot read ", Quote(path));
  return contents.substr(0, file.gcount());
}

absl::StatusOr<std::string> ReadPem(const std::string& path, std::string_view kind) {
  ASSIGN_OR_RETURN(std::string contents, ReadSmallFile(path));
  if (!contents.contains(Text(kind, "-----")))
    return Invalid(Quote(path), " holds no ", kind, " in PEM form");
  return contents;
}

}  // namespace riffle
