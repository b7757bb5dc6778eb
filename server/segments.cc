#include "server/segments.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <filesystem>

#include "proto/bytes.h"
#include "proto/host_memory.h"
#include "proto/segment_socket.h"
#include "proto/status.h"

namespace riffle::server {
namespace {

constexpr size_t kMaxConnections = 2048;

// Touching a page that has gone from under a mapping kills the process with SIGBUS.
absl::StatusOr<int64_t> SizeIfSafeToMap(int memory) {
  const int seals = fcntl(memory, F_GET_SEALS);
  struct statfs filesystem{};
  struct stat file{};
  if (seals < 0 || fstatfs(memory, &filesystem) != 0 || filesystem.f_type != TMPFS_MAGIC ||
      fstat(memory, &file) != 0) {
    return Invalid("a segment must be a memfd of ordinary pages");
  }
  if ((seals & F_SEAL_SHRINK) == 0) return Invalid("a segment must be sealed with F_SEAL_SHRINK");
  // The size is read after the seal is known, and so cannot fall.
  if (file.st_size == 0) return Invalid("the segment is empty");
  return file.st_size;
}

}  // namespace

Segments::~Segments() {
  for (const Listener& listener : listeners_) {
    unlink(listener.path.c_str());
    shutdown(listener.socket.get(), SHUT_RDWR);  // Wakes the thread.
  }
  if (thread_.joinable()) thread_.join();
}

absl::Status Segments::Listen(const std::string& socket_path) {
  const std::string path = SegmentSocketPath(socket_path);
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixSocketAddress(path));
  // gRPC would replace a live server's socket without a word.
  if (ConnectToSegmentSocket(socket_path).ok()) {
    return Error(absl::StatusCode::kAlreadyExists, "another server listens on ",
                 Quote(socket_path));
  }
  if (std::error_code ignored; std::filesystem::is_socket(path, ignored)) unlink(path.c_str());
  FileDescriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return SystemError(absl::StatusCode::kUnavailable, "cannot listen on ", Quote(path));
  }
  listeners_.push_back({std::move(listener), path});
  return absl::OkStatus();
}

void Segments::Start() {
  if (!listeners_.empty()) thread_ = std::thread(&Segments::Serve, this);
}

void Segments::Serve() {
  for (;;) {
    std::vector<pollfd> watched;
    watched.reserve(connections_.size() + listeners_.size());
    for (const Connection& each : connections_) watched.push_back({each.socket.get(), POLLIN});
    for (const Listener& each : listeners_) watched.push_back({each.socket.get(), POLLIN});
    poll(watched.data(), watched.size(), -1);

    auto event = watched.begin();
    connections_.remove_if(
        [&](Connection& each) { return (event++)->revents != 0 && !Handle(each); });
    for (; event != watched.end(); ++event) {
      if ((event->revents & POLLHUP) != 0) return;
      if (event->revents == 0) continue;
      FileDescriptor accepted(accept4(event->fd, nullptr, nullptr, SOCK_CLOEXEC));
      if (accepted.valid() && connections_.size() < kMaxConnections) {
        connections_.push_back({std::move(accepted)});
      }
    }
  }
}

bool Segments::Handle(Connection& connection) {
  if (!connection.segment_id.empty()) {
    Detach(connection.segment_id);
    return false;
  }
  const absl::StatusOr<std::string> id = Attach(ReceiveDescriptor(connection.socket.get()));
  const std::string reply =
      id.ok() ? kSegmentAccepted + *id : kSegmentRefused + Text(id.status().message());
  send(connection.socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  connection.segment_id = id.value_or("");
  return id.ok();
}

absl::StatusOr<std::string> Segments::Attach(const FileDescriptor& memory) {
  ASSIGN_OR_RETURN(const int64_t bytes, SizeIfSafeToMap(memory.get()));
  // A GPU pins every page.
  static const int64_t limit = UsableHostBytes() / 2;
  if (bytes > limit - mapped_bytes_) {
    return Invalid("a segment of ", FormatBytes(bytes), " would pass the limit of ",
                   FormatBytes(limit), " for all of them");
  }
  ASSIGN_OR_RETURN(auto mapped, Map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get()));
  mapped = device_.Register(std::move(mapped), bytes);
  mapped_bytes_ += bytes;
  std::string id = RandomHex(16);
  const absl::MutexLock lock(&mutex_);
  by_id_[id] = {std::span(mapped.get(), bytes), mapped};
  return id;
}

void Segments::Detach(const std::string& id) {
  SharedRange detached;  // Unmapped after the lock is released.
  const absl::MutexLock lock(&mutex_);
  detached = std::move(by_id_.extract(id).mapped());
  mapped_bytes_ -= std::ssize(detached.bytes);
}

absl::StatusOr<SharedRange> Segments::Resolve(const v1::SharedChunk& chunk) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = by_id_.find(chunk.segment());
  if (found == by_id_.end()) {
    return Invalid("a shared chunk names a segment that is not attached to this server");
  }
  const auto& [bytes, segment] = found->second;
  if (!RangeFits(chunk.segment_offset(), chunk.size(), std::ssize(bytes))) {
    return Invalid("a shared chunk of ", chunk.size(), " bytes at offset ", chunk.segment_offset(),
                   " does not fit its segment of ", bytes.size(), " bytes");
  }
  return SharedRange{bytes.subspan(chunk.segment_offset(), chunk.size()), segment};
}

}  // namespace riffle::server
