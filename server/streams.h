// The streaming RPCs. Each runs top to bottom on a thread of its own, so a bulk transfer or a wait
// for memory holds up no other call, and cancellation is an early return.

#ifndef RIFFLE_SERVER_STREAMS_H_
#define RIFFLE_SERVER_STREAMS_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "engine/engine.h"
#include "server/call.h"
#include "server/segments.h"

namespace riffle::server {

using FrameStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// Thread-safe.
class Streams {
 public:
  Streams(engine::Engine& engine, Metrics& metrics, const Segments& segments)
      : engine_(engine), metrics_(metrics), segments_(segments) {}

  absl::Status RunStream(Tenant& tenant, grpc::ServerContext& context, FrameStream& stream);
  absl::Status Join(Tenant& tenant, grpc::ServerContext& context, FrameStream& stream);

  bool any_open() const;

  // While tiny calls keep coming, joins get no more than half of the cores: a thread that has to
  // wait for one takes milliseconds. `ForgetTinyCalls` starts a new period of counting them.
  void NoteTinyCall() { tiny_calls_.fetch_add(1, std::memory_order_relaxed); }
  void ForgetTinyCalls() { earlier_tiny_calls_ = tiny_calls_.exchange(0); }

  // Ends the calls that have waited this long for their clients, and frees their memory.
  void CancelStalled(absl::Duration patience);

 private:
  class Lane;

  absl::Status Carry(Lane& lane, const std::string& call_id);
  absl::Status AdmitJoin(const Tenant& tenant, Lane& lane, const std::string& call_id);

  engine::Engine& engine_;
  Metrics& metrics_;
  const Segments& segments_;
  std::atomic<int> tiny_calls_ = 0;
  std::atomic<int> earlier_tiny_calls_ = 0;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Call>> calls_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<Lane*> lanes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_STREAMS_H_
