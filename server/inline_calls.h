// Serves `Run`, in the way that suits the traffic.
//
// A process has one gRPC poller. After each event that role passes to a sleeping thread, if there
// is one, and nothing is polled until it wakes. And a thread that has picked up a bulk transfer's
// event does not look at its queue until it has finished with it. So:
//
//   Alone:   one thread polls, answers tiny calls itself, and polls on for a moment before it
//            sleeps. A caller that has the server to itself waits for no thread to wake.
//   Crowded: while calls overlap or streams are open, that thread only polls, on a queue of its
//            own, which keeps the role with it. Helpers answer the calls.

#ifndef RIFFLE_SERVER_INLINE_CALLS_H_
#define RIFFLE_SERVER_INLINE_CALLS_H_

#include <grpcpp/server_builder.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/service.h"

namespace riffle::server {

class InlineCalls {
 public:
  InlineCalls(Service& service, Door& door, const Streams& streams, grpc::ServerBuilder& builder);
  // After the server has started, and after it has shut down.
  void Start();
  void Stop();

  // Whether any call has arrived whose reply has not gone.
  bool any_open() const { return open_ > 0; }

 private:
  class Slot;
  enum class Mode : uint8_t { kAlone, kCrowded, kStopped };
  enum class Handled : uint8_t { kNothing, kArrival, kOther, kShutdown };

  Handled HandleNext(gpr_timespec deadline);
  // Each returns the mode to go on in.
  Mode ServeAlone();
  Mode PollForHelpers();
  void Lead();
  void Help();

  Service& service_;
  Door& door_;
  const Streams& streams_;
  const std::unique_ptr<grpc::ServerCompletionQueue> calls_queue_;
  const std::unique_ptr<grpc::ServerCompletionQueue> polling_queue_;  // Never has an event.
  std::atomic<int> slots_ = 0;
  std::atomic<int> open_ = 0;
  std::atomic<int> answering_ = 0;
  std::atomic<bool> overlapped_ = false;
  absl::Mutex mutex_;
  Mode mode_ ABSL_GUARDED_BY(mutex_) = Mode::kAlone;
  std::vector<std::jthread> threads_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_INLINE_CALLS_H_
