// Serves `Run`, in the way that suits the traffic.
//
// A process has one gRPC poller. After each event that role passes to a sleeping thread, if there
// is one, and nothing is polled until it wakes. And a thread that has picked up a bulk transfer's
// event does not look at its queue until it has finished with it. So:
//
//   Alone:          one thread polls, answers tiny calls itself, and polls on for a moment before
//                   it sleeps. A caller that has the server to itself waits for no thread to wake.
//   Crowded:        while calls overlap, each thread has a queue of its own. gRPC wakes threads
//                   under their queue's lock, so one queue would cap the rate of calls.
//   Beside streams: the threads share a queue, and whichever is free answers.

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
  enum class Mode : uint8_t { kAlone, kCrowded, kBesideStreams, kStopped };
  enum class Handled : uint8_t { kNothing, kArrival, kOther, kShutdown };

  // A thread's completion queue. The first is the leader's.
  struct Queue {
    Handled HandleNext(gpr_timespec deadline) const;

    std::unique_ptr<grpc::ServerCompletionQueue> events;
    std::atomic<int> slots = 0;
    std::atomic<int> waiting = 0;  // Of those, for a call.
  };

  // After a call has taken one of the queue's slots.
  void ReplaceSlot(Queue& queue);
  Handled ServeWithOthers(Queue& own);
  // These say whether to go on.
  bool ServeAlone();
  bool ServeUntilReview();
  void Lead();
  void Help(Queue& own);

  Service& service_;
  Door& door_;
  const Streams& streams_;
  std::vector<Queue> queues_;
  std::atomic<int> open_ = 0;
  std::atomic<int> answering_ = 0;
  std::atomic<bool> overlapped_ = false;
  absl::Mutex mutex_;
  std::atomic<Mode> mode_ = Mode::kAlone;  // Changes under the mutex.
  std::vector<std::jthread> threads_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_INLINE_CALLS_H_
