#include "client/segment.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "client/formats/parallel.h"
#include "proto/host_memory.h"
#include "proto/segment_socket.h"
#include "proto/status.h"

namespace riffle::internal {
namespace {

constexpr size_t kMaxSegments = 64;
// MADV_COLLAPSE of Linux 6.1, which glibc names only from 2.37.
constexpr int kMadviseCollapse = 25;
// A server pins about 2 GiB a second at worst.
constexpr auto kAttachTime = std::chrono::seconds(10);

// Every segment in the process. The mutex is a plain one, since a forked child has to unlock it.
struct Registry {
  std::mutex mutex;
  std::vector<Segment*> segments;
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

bool IsReadable(const FileDescriptor& socket, Clock::duration wait) {
  pollfd watched{socket.get(), POLLIN};
  return poll(&watched, 1,
              static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count())) > 0;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Segment>> Segment::Create(std::string socket_path, int64_t bytes) {
  static std::once_flag watching_forks;
  std::call_once(watching_forks, [] {
    const auto after_fork = [] { TheRegistry().mutex.unlock(); };
    pthread_atfork(BeforeFork, after_fork, after_fork);
  });
  // The kernel does not check a memfd's size against the memory that it has.
  static const int64_t max_bytes = UsableHostBytes() / 2;
  if (bytes > max_bytes) return absl::ResourceExhaustedError("too large to share");
  FileDescriptor file(memfd_create("riffle", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file.valid() || ftruncate(file.get(), bytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return SystemError(absl::StatusCode::kResourceExhausted, "cannot make shared memory");
  }
  ASSIGN_OR_RETURN(auto memory, Map(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get()));
  auto segment =
      std::make_shared<Segment>(std::move(socket_path), std::move(file), std::move(memory), bytes);
  const std::scoped_lock lock(TheRegistry().mutex);
  if (TheRegistry().segments.size() >= kMaxSegments) {
    return absl::ResourceExhaustedError("too many shared segments");
  }
  TheRegistry().segments.push_back(segment.get());
  return segment;
}

std::shared_ptr<Segment> Segment::Holding(ByteSpan bytes, const std::string& socket_path) {
  const std::scoped_lock lock(TheRegistry().mutex);
  for (Segment* segment : TheRegistry().segments) {
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(segment->data());
    if (RangeFits(offset, bytes.size(), segment->size()) && segment->reusable() &&
        segment->socket_path_ == socket_path) {
      return segment->weak_from_this().lock();
    }
  }
  return nullptr;
}

// Otherwise parent and child would see each other's writes, and the parent's later results.
void Segment::BeforeFork() {
  TheRegistry().mutex.lock();
  for (Segment* segment : TheRegistry().segments) {
    if (!std::exchange(segment->exposed_, false)) continue;
    segment->Retire();
    const void* remapped = mmap(segment->data(), segment->size(), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, segment->file_.get(), 0);
    // A caller's array may now be unmapped, and there is nobody to tell.
    if (remapped == MAP_FAILED) std::abort();
  }
}

Segment::Segment(std::string socket_path, FileDescriptor file, std::shared_ptr<std::byte> memory,
                 int64_t bytes)
    : socket_path_(std::move(socket_path)),
      file_(std::move(file)),
      memory_(std::move(memory)),
      bytes_(bytes) {}

Segment::~Segment() {
  // Closing alone would not end the connection while a forked child has a copy of it.
  if (connection_.valid() && process_ == getpid()) shutdown(connection_.get(), SHUT_RDWR);
  const std::scoped_lock lock(TheRegistry().mutex);
  std::erase(TheRegistry().segments, this);
}

bool Segment::Expose() {
  const std::scoped_lock lock(TheRegistry().mutex);
  exposed_ = reusable();
  return exposed_;
}

void Segment::Populate() {
  const int64_t parts = std::clamp<int64_t>(bytes_ / (8 * kMiB), 1, std::min(UsableCores(), 8));
  const int64_t part_bytes = RoundUp(CeilDiv(bytes_, parts), kHugePage);
  formats::RunTasks(CeilDiv(bytes_, part_bytes), [&](int64_t part) {
    const int64_t start = part * part_bytes;
    const int64_t bytes = std::min(part_bytes, bytes_ - start);
    // Huge pages are ten times as quick to fill, map and free, but by default shared memory gets
    // them only by collapsing, which needs a page to start from.
    for (int64_t at = 0; at < bytes; at += kHugePage) data()[start + at] = std::byte{0};
    madvise(data() + start, bytes, kMadviseCollapse);
    madvise(data() + start, bytes, MADV_POPULATE_WRITE);
  });
}

absl::StatusOr<std::string> Segment::Attach(Patience& patience) {
  const absl::MutexLock lock(&mutex_);
  // The server sends nothing after the id, so anything to read means that it has gone.
  if (connection_.valid() && !IsReadable(connection_, {})) return id_;
  ASSIGN_OR_RETURN(FileDescriptor connection, ConnectToSegmentSocket(socket_path_));
  RETURN_IF_ERROR(SendDescriptor(connection.get(), file_.get()));
  const Clock::time_point give_up = Clock::now() + kAttachTime * (1 + bytes_ / (8 * kGiB));
  while (!IsReadable(connection, patience.NextWait()) && Clock::now() < give_up) {
    RETURN_IF_ERROR(patience.Check());
  }
  std::array<char, 256> reply{};
  const ssize_t size = recv(connection.get(), reply.data(), reply.size(), 0);
  if (size < 2 || reply[0] != kSegmentAccepted) {
    return absl::UnavailableError("the server did not take a shared segment");
  }
  connection_ = std::move(connection);
  id_.assign(reply.data() + 1, size - 1);
  return id_;
}

}  // namespace riffle::internal
