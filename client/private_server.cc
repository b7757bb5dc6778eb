#include "client/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <vector>

#include "absl/strings/ascii.h"
#include "proto/posix.h"
#include "proto/status.h"

namespace riffle::internal {
namespace {

std::string ServerPath(const StartOptions& options) {
  if (!options.server_path.empty()) return options.server_path;
  std::error_code ignored;
  const auto beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("riffle-server");
  return std::filesystem::exists(beside, ignored) ? beside.string() : "riffle-server";
}

absl::StatusOr<std::string> MakePrivateFolder() {
  // A socket's whole path must fit in about 100 bytes.
  constexpr size_t kLongestParent = 64;
  std::error_code ignored;
  const std::string parent = std::filesystem::temp_directory_path(ignored);
  std::string folder =
      (parent.starts_with('/') && parent.size() <= kLongestParent ? parent : "/tmp") +
      "/riffle-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  return SystemError(absl::StatusCode::kUnavailable, "cannot make the folder ", Quote(folder));
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(const StartOptions& options) {
  ASSIGN_OR_RETURN(const std::string folder, MakePrivateFolder());
  auto server = std::make_unique<PrivateServer>(folder);
  const FileDescriptor log(memfd_create("riffle-server-log", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  if (!log.valid() || pipe2(ends.data(), O_CLOEXEC) != 0) {
    return SystemError(absl::StatusCode::kUnavailable, "cannot start a private server");
  }
  const FileDescriptor output(ends[0]);
  RETURN_IF_ERROR(server->Spawn(options, FileDescriptor(ends[1]).get(), log.get()));

  // Its only output is the line that says it is listening.
  std::array<char, 4096> text{};
  if (TEMP_FAILURE_RETRY(read(output.get(), text.data(), text.size())) > 0) return server;
  int exit_status = 0;
  TEMP_FAILURE_RETRY(waitpid(std::exchange(server->server_, 0), &exit_status, 0));
  const ssize_t size = std::max<ssize_t>(pread(log.get(), text.data(), text.size(), 0), 0);
  const bool wrong_flags = WIFEXITED(exit_status) && WEXITSTATUS(exit_status) == 2;
  return Error(wrong_flags ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnavailable,
               "the private server did not start: ",
               absl::StripAsciiWhitespace({text.data(), static_cast<size_t>(size)}));
}

absl::Status PrivateServer::Spawn(const StartOptions& options, int output, int log) {
  std::vector<std::string> words = {ServerPath(options), "--listen=" + address(),
                                    "--device=" + options.device, Text("--parent=", owner_),
                                    "--log-level=error"};
  words.append_range(options.arguments);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // In a session of its own, so that Ctrl-C stops a call and not the server.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawnp(&server_, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return absl::OkStatus();
  errno = error;
  return SystemError(absl::StatusCode::kUnavailable, "cannot run ", Quote(words[0]));
}

PrivateServer::~PrivateServer() {
  if (owner_ != getpid()) return;
  // It holds nothing that outlives it, so there is nothing to wait for.
  if (server_ != 0 && waitpid(server_, nullptr, WNOHANG) == 0) {
    kill(server_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(server_, nullptr, 0));
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace riffle::internal
