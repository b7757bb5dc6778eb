#include "client/cli/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "proto/posix.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

absl::Status CannotRead(const std::string& path) {
  return SystemError(absl::StatusCode::kInvalidArgument, "cannot read ", Quote(path));
}

// Huge pages, which grow without a copy.
class GrowingPages {
 public:
  GrowingPages() = default;
  GrowingPages(const GrowingPages&) = delete;
  GrowingPages& operator=(const GrowingPages&) = delete;
  ~GrowingPages() { munmap(pages_.data(), pages_.size()); }

  std::span<std::byte> bytes() const { return pages_; }

  bool Grow() {
    const size_t size = std::max<size_t>(2 * pages_.size(), kHugePage);
    void* start = pages_.empty() ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                 : mremap(pages_.data(), pages_.size(), size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED) return false;
    madvise(start, size, MADV_HUGEPAGE);
    pages_ = {static_cast<std::byte*>(start), size};
    return true;
  }

 private:
  std::span<std::byte> pages_;
};

absl::StatusOr<OwnedBytes> ReadToEnd(int fd, const std::string& path) {
  const auto pages = std::make_shared<GrowingPages>();
  for (size_t filled = 0;;) {
    if (filled == pages->bytes().size() && !pages->Grow()) return CannotRead(path);
    const std::span<std::byte> room = pages->bytes().subspan(filled);
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, room.data(), room.size()));
    if (size < 0) return CannotRead(path);
    if (size == 0) return OwnedBytes{pages->bytes().first(filled), pages};
    filled += size;
  }
}

}  // namespace

absl::StatusOr<OwnedBytes> ReadFile(const std::string& path) {
  if (path == "-") return ReadToEnd(STDIN_FILENO, path);
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file.valid() || fstat(file.get(), &facts) != 0) return CannotRead(path);
  if (!S_ISREG(facts.st_mode) || facts.st_size == 0) return ReadToEnd(file.get(), path);
  ASSIGN_OR_RETURN(const auto mapped, Map(facts.st_size, PROT_READ, MAP_PRIVATE, file.get()));
  return OwnedBytes{ByteSpan(mapped.get(), facts.st_size), mapped};
}

std::string SourceName(const std::string& path) {
  return path == "-" ? "standard input" : Quote(path);
}

absl::Status WriteAll(int fd, ByteSpan bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0 && errno == EPIPE) return absl::CancelledError();
    if (written < 0) return SystemError(absl::StatusCode::kDataLoss, "cannot write to ", name);
    bytes = bytes.subspan(written);
  }
  return absl::OkStatus();
}

PendingFiles::~PendingFiles() {
  for (const File& file : files_) unlink(file.draft.c_str());
}

absl::StatusOr<PendingFiles::Sink> PendingFiles::Open(const std::string& path) {
  // Through a link to its target, as an ordinary write would go.
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (std::ranges::contains(files_, target.string(), &File::path)) {
    return Invalid("two outputs would both be written to ", Quote(path));
  }
  struct stat old{};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (error || (exists && !S_ISREG(old.st_mode)))
    return Invalid("cannot write ", Quote(path), ": it is no regular file");

  const std::string draft = target.parent_path() / (".riffle-" + RandomHex(8));
  const auto file = std::make_shared<FileDescriptor>(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file->valid())
    return SystemError(absl::StatusCode::kInvalidArgument, "cannot write ", Quote(path));
  files_.push_back({target, draft});
  if (exists) fchmod(file->get(), old.st_mode & ACCESSPERMS);
  return [file, name = Quote(path)](ByteSpan bytes) { return WriteAll(file->get(), bytes, name); };
}

absl::Status PendingFiles::Write(const std::string& path, std::span<const ByteSpan> contents) {
  ASSIGN_OR_RETURN(const Sink sink, Open(path));
  for (const ByteSpan piece : contents) RETURN_IF_ERROR(sink(piece));
  return absl::OkStatus();
}

absl::Status PendingFiles::Commit() {
  for (; !files_.empty(); files_.pop_back()) {
    if (rename(files_.back().draft.c_str(), files_.back().path.c_str()) != 0) {
      return SystemError(absl::StatusCode::kDataLoss, "cannot write ", Quote(files_.back().path));
    }
  }
  return absl::OkStatus();
}

}  // namespace riffle::cli
