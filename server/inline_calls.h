// Serves `Run`, at the lowest latency that gRPC allows.
//
// A process has one gRPC poller. After each event that role passes to a sleeping thread, if there
// is one, and nothing is polled until it wakes; so idle threads cap a server at a call a wake-up.
// Here one thread sleeps in the poller. It answers a tiny call itself, and then polls for a moment
// before it sleeps again. Helpers join it only while calls queue, and sleep elsewhere.

#ifndef RIFFLE_SERVER_INLINE_CALLS_H_
#define RIFFLE_SERVER_INLINE_CALLS_H_

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/service.h"

namespace riffle::server {

class InlineCalls {
 public:
  // After the server has started.
  InlineCalls(Service& service, grpc::ServerCompletionQueue& queue);
  InlineCalls(const InlineCalls&) = delete;
  InlineCalls& operator=(const InlineCalls&) = delete;
  // After the server has shut down. Shuts the queue down too.
  ~InlineCalls();

 private:
  class Slot;

  // Threads take turns in the poller: contending for its locks would put them to sleep.
  bool TakeTurn();
  // Ends the turn, and says whether there was an event, and if it was a call's arrival.
  bool HandleNext(gpr_timespec deadline, bool& arrival);
  // Until no event has come for a moment.
  void HandleWhileBusy();
  void Lead();
  void Help();

  Service& service_;
  grpc::ServerCompletionQueue& queue_;
  std::atomic<int> slots_ = 0;
  std::atomic<bool> polling_ = false;
  std::atomic<bool> drained_ = false;
  absl::Mutex mutex_;
  absl::CondVar help_wanted_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_INLINE_CALLS_H_
