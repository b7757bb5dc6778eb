#include "proto/thread_pool.h"

#include <climits>
#include <thread>

namespace riffle {
namespace {

constexpr absl::Duration kThreadIdleTime = absl::Seconds(10);

}  // namespace

ThreadPool& ThreadPool::Shared() {
  static auto* const pool = new ThreadPool(INT_MAX);
  return *pool;
}

void ThreadPool::Run(std::function<void()> task) {
  const absl::MutexLock lock(&mutex_);
  tasks_.push_back(std::move(task));
  if (std::ssize(tasks_) > idle_ && threads_ < max_threads_) {
    ++threads_;
    std::thread(&ThreadPool::Work, this).detach();
  }
  queued_.Signal();
}

void ThreadPool::Work() {
  for (;;) {
    std::function<void()> task;
    {
      const absl::MutexLock lock(&mutex_);
      ++idle_;
      while (tasks_.empty() && !queued_.WaitWithTimeout(&mutex_, kThreadIdleTime)) {
      }
      --idle_;
      if (tasks_.empty()) {
        --threads_;
        return;
      }
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    task();
  }
}

}  // namespace riffle
