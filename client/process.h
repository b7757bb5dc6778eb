// What all the clients in a process share: gRPC itself, and threads.

#ifndef RIFFLE_CLIENT_PROCESS_H_
#define RIFFLE_CLIENT_PROCESS_H_

#include <deque>
#include <functional>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace riffle::internal {

// Starts gRPC if this is the process's first call. Fails in a child that was forked after that,
// where gRPC would hang.
absl::Status StartGrpc();

// In such a child, locks may be held for ever and sockets are the parent's: touch nothing.
bool ForkedAfterGrpc();

// Starts threads as they are needed, and keeps them for a while. Never destroyed.
class ThreadPool {
 public:
  // For tasks that must start at once.
  static ThreadPool& ForTransfers();
  // For tasks that may queue.
  static ThreadPool& ForAsyncCalls();

  void Run(std::function<void()> task);

 private:
  explicit ThreadPool(int max_threads) : max_threads_(max_threads) {}
  void Work();

  const int max_threads_;
  absl::Mutex mutex_;
  absl::CondVar queued_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  int idle_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PROCESS_H_
