// Reading whole files, and writing them whole or not at all.

#ifndef RIFFLE_CLIENT_CLI_FILES_H_
#define RIFFLE_CLIENT_CLI_FILES_H_

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/bytes.h"

namespace riffle::cli {

// A regular file is mapped. "-" is standard input.
absl::StatusOr<OwnedBytes> ReadFile(const std::string& path);

// For messages.
std::string SourceName(const std::string& path);

// CANCELLED if it is a pipe that its reader has closed.
absl::Status WriteAll(int fd, ByteSpan bytes, std::string_view name);

// Files that appear only on `Commit`, after all of them have been written.
class PendingFiles {
 public:
  PendingFiles() = default;
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  // Appends to one of them.
  using Sink = std::function<absl::Status(ByteSpan)>;

  absl::StatusOr<Sink> Open(const std::string& path);
  absl::Status Write(const std::string& path, std::span<const ByteSpan> contents);
  absl::Status Commit();

 private:
  struct File {
    std::string path;
    std::string draft;
  };
  std::vector<File> files_;
};

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_FILES_H_
