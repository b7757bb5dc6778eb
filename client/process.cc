#include "client/process.h"

#include <grpc/grpc.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <mutex>
#include <thread>

#include "proto/host_memory.h"

namespace riffle::internal {
namespace {

constexpr absl::Duration kThreadIdleTime = absl::Seconds(10);

std::atomic<pid_t> grpc_process = 0;

}  // namespace

bool ForkedAfterGrpc() { return grpc_process != 0 && grpc_process != getpid(); }

absl::Status StartGrpc() {
  if (ForkedAfterGrpc()) {
    return absl::FailedPreconditionError(
        "this process was forked after its parent had called Riffle, and gRPC does not survive "
        "that; "
        "start workers with the \"spawn\" method, or fork before the first call");
  }
  static std::once_flag started;
  std::call_once(started, [] {
    grpc_process = getpid();
    grpc_init();  // Never undone: gRPC's shutdown is slow, and may hang while the process exits.
    KeepHeapPages();
  });
  return absl::OkStatus();
}

ThreadPool& ThreadPool::ForTransfers() {
  static auto* const pool = new ThreadPool(INT_MAX);
  return *pool;
}

ThreadPool& ThreadPool::ForAsyncCalls() {
  static auto* const pool = new ThreadPool(64);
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

}  // namespace riffle::internal
