#include "client/cli/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "proto/posix.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

absl::Status CannotRead(const std::string& path) {
  return SystemError(absl::StatusCode::kInvalidArgument, "cannot read ", Quote(path));
}

absl::StatusOr<OwnedBytes> ReadToEnd(int fd, const std::string& path) {
  const auto contents = std::make_shared<std::vector<std::byte>>();
  std::array<std::byte, 64 * kKiB> block{};
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
    if (size < 0) return CannotRead(path);
    if (size == 0) return OwnedBytes{*contents, contents};
    contents->insert(contents->end(), block.begin(), block.begin() + size);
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

PendingFiles::~PendingFiles() {
  for (const File& file : files_) unlink(file.draft.c_str());
}

absl::StatusOr<PendingFiles::Sink> PendingFiles::Open(const std::string& path) {
  // Through a link to its target, as an ordinary write would go.
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (std::ranges::count(files_, target.string(), &File::path) > 0) {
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
  return [file, path](ByteSpan left) {
    while (!left.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(file->get(), left.data(), left.size()));
      if (written < 0)
        return SystemError(absl::StatusCode::kDataLoss, "cannot write ", Quote(path));
      left = left.subspan(written);
    }
    return absl::OkStatus();
  };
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
