// Memory that clients on this host share with the server.
//
// A client can rewrite its segment at any moment, so the server only ever copies from and to one.

#ifndef RIFFLE_SERVER_SEGMENTS_H_
#define RIFFLE_SERVER_SEGMENTS_H_

#include <list>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/device.h"
#include "proto/posix.h"
#include "riffle/v1/tensor.pb.h"

namespace riffle::server {

struct SharedRange {
  std::span<std::byte> bytes;
  std::shared_ptr<std::byte> segment;  // Keeps them mapped.
};

class Segments {
 public:
  explicit Segments(engine::Device& device) : device_(device) {}
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments();

  // Opens the socket that goes with a server's Unix socket. Fails if a live server has it.
  absl::Status Listen(const std::string& socket_path);

  // Starts taking segments, after the last `Listen`.
  void Start();

  // Thread-safe.
  absl::StatusOr<SharedRange> Resolve(const v1::SharedChunk& chunk) const;

 private:
  struct Listener {
    FileDescriptor socket;
    std::string path;
  };
  struct Connection {
    FileDescriptor socket;
    std::string segment_id;  // Empty until it has sent its segment.
  };

  void Serve();
  // Says whether to keep the connection.
  bool Handle(Connection& connection);
  absl::StatusOr<std::string> Attach(const FileDescriptor& memory);
  void Detach(const std::string& id);

  engine::Device& device_;
  std::vector<Listener> listeners_;
  std::list<Connection> connections_;  // The thread's own, as is the count below.
  int64_t mapped_bytes_ = 0;
  std::thread thread_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, SharedRange> by_id_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_SEGMENTS_H_
