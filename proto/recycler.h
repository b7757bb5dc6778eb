// Keeps large blocks of memory for reuse: the first touch of fresh pages costs more than sending
// their contents over a socket.

#ifndef RIFFLE_PROTO_RECYCLER_H_
#define RIFFLE_PROTO_RECYCLER_H_

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "proto/status.h"

namespace riffle {

// Thread-safe. Make it with std::make_shared; blocks may outlive it. A block can opt out of
// reuse with a `reusable` method.
template <class Block>
class Recycler : public std::enable_shared_from_this<Recycler<Block>> {
 public:
  using Maker = absl::FunctionRef<absl::StatusOr<std::shared_ptr<Block>>(int64_t bytes)>;

  // Idle blocks are dropped, oldest first, when they and those in use would pass `limit` bytes.
  explicit Recycler(int64_t limit) : limit_(limit) {}

  // An idle block of `bytes` or a little more, or else a new one. It returns here when the last
  // copy of the pointer goes.
  absl::StatusOr<std::shared_ptr<Block>> Take(int64_t bytes, Maker make) {
    Entry entry = TakeIdle(bytes);
    if (entry.block == nullptr) {
      DropWhile([&](const Entry&) { return total_ + bytes > limit_; });
      ASSIGN_OR_RETURN(entry.block, make(bytes));
      entry.bytes = bytes;
      const absl::MutexLock lock(&mutex_);
      total_ += bytes;
    }
    Block* block = entry.block.get();
    return std::shared_ptr<Block>(
        block, [home = this->weak_from_this(), pid = getpid(), entry](Block*) mutable {
          Entry returned = std::move(entry);
          // A forked child may have inherited the mutex locked.
          if (pid != getpid()) return;
          if (const auto recycler = home.lock()) recycler->PutBack(std::move(returned));
        });
  }

  // Gives back to the system what nobody has used for a few seconds, down to `kept` bytes.
  void Trim(int64_t kept = 0) {
    const absl::Time stale = absl::Now() - absl::Seconds(3);
    DropWhile([&](const Entry& oldest) { return oldest.idle_since < stale && total_ > kept; });
  }

  void Clear() {
    DropWhile([](const Entry&) { return true; });
  }

 private:
  struct Entry {
    std::shared_ptr<Block> block;
    int64_t bytes = 0;
    absl::Time idle_since;
  };

  bool IsReusable(const Entry& entry) const {
    if constexpr (requires { entry.block->reusable(); }) return entry.block->reusable();
    return true;
  }

  Entry TakeIdle(int64_t bytes) {
    const absl::MutexLock lock(&mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const Entry& entry) {
      return entry.bytes >= bytes && entry.bytes <= bytes + bytes / 4 && IsReusable(entry);
    });
    if (found == idle_.end()) return {};
    Entry entry = std::move(*found);
    idle_.erase(found);
    return entry;
  }

  void PutBack(Entry entry) {
    entry.idle_since = absl::Now();
    const absl::MutexLock lock(&mutex_);
    if (IsReusable(entry)) {
      idle_.push_front(std::move(entry));
    } else {
      total_ -= entry.bytes;
    }
  }

  void DropWhile(absl::FunctionRef<bool(const Entry& oldest)> unwanted) {
    std::list<Entry> dropped;  // Unmapped after the lock is released.
    const absl::MutexLock lock(&mutex_);
    while (!idle_.empty() && unwanted(idle_.back())) {
      total_ -= idle_.back().bytes;
      dropped.splice(dropped.end(), idle_, std::prev(idle_.end()));
    }
  }

  const int64_t limit_;
  absl::Mutex mutex_;
  std::list<Entry> idle_ ABSL_GUARDED_BY(mutex_);  // Newest first.
  int64_t total_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace riffle

#endif  // RIFFLE_PROTO_RECYCLER_H_
