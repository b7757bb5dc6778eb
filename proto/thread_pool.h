#ifndef RIFFLE_PROTO_THREAD_POOL_H_
#define RIFFLE_PROTO_THREAD_POOL_H_

#include <deque>
#include <functional>

#include "absl/synchronization/mutex.h"

namespace riffle {

// For tasks that block. It starts threads as they are needed, and keeps them for a while. They
// outlive any owner, so a pool is never destroyed.
class ThreadPool {
 public:
  // With no limit on its threads, so that a task starts at once.
  static ThreadPool& Shared();

  // Beyond `max_threads`, tasks queue.
  explicit ThreadPool(int max_threads) : max_threads_(max_threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() = delete;

  void Run(std::function<void()> task);

 private:
  void Work();

  const int max_threads_;
  absl::Mutex mutex_;
  absl::CondVar queued_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
  int idle_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace riffle

#endif  // RIFFLE_PROTO_THREAD_POOL_H_
