// Memory shared with a server on the same host.

#ifndef RIFFLE_CLIENT_SEGMENT_H_
#define RIFFLE_CLIENT_SEGMENT_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "client/patience.h"
#include "proto/bytes.h"
#include "proto/posix.h"

namespace riffle::internal {

// Thread-safe.
class Segment : public std::enable_shared_from_this<Segment> {
 public:
  // Fails if the process has many already: each holds two file descriptors.
  static absl::StatusOr<std::shared_ptr<Segment>> Create(std::string socket_path, int64_t bytes);

  // The segment in which a caller's array lies, if the server at that socket can read it there.
  static std::shared_ptr<Segment> Holding(ByteSpan bytes, const std::string& socket_path);

  Segment(std::string socket_path, FileDescriptor file, std::shared_ptr<std::byte> memory,
          int64_t bytes);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  std::byte* data() const { return memory_.get(); }
  int64_t size() const { return bytes_; }

  // Touches every page, on several threads. Pinning would otherwise do it on one.
  void Populate();

  // The server's name for it. Hands it over first, if this server has not seen it.
  absl::StatusOr<std::string> Attach(Patience& patience);

  // From now on it backs a caller's arrays, and so must act like ordinary memory across a fork:
  // there it turns private, and is retired. False if that has happened already.
  bool Expose();

  // A retired segment is never shared or reused again.
  void Retire() { retired_ = true; }
  bool reusable() const { return !retired_; }

 private:
  static void BeforeFork();

  const std::string socket_path_;
  const FileDescriptor file_;
  const std::shared_ptr<std::byte> memory_;
  const int64_t bytes_;
  const pid_t process_ = getpid();
  bool exposed_ = false;  // Guarded by the mutex of the process's list of segments.
  std::atomic<bool> retired_ = false;
  absl::Mutex mutex_;
  FileDescriptor connection_ ABSL_GUARDED_BY(mutex_);
  std::string id_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_SEGMENT_H_
