// Things that are slow to make, lent out and taken back.

#ifndef RIFFLE_ENGINE_CUDA_POOL_H_
#define RIFFLE_ENGINE_CUDA_POOL_H_

#include <deque>
#include <functional>
#include <memory>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "proto/status.h"

namespace riffle::engine::cuda {

// Lends the item that has been idle longest, and makes another rather than wait. Thread-safe. It
// must outlive its loans.
template <class Item>
class Pool {
 public:
  explicit Pool(std::function<absl::StatusOr<Item>()> make) : make_(std::move(make)) {}

  absl::Status Stock(int count) {
    for (int i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(Item item, make_());
      Return(new Item(std::move(item)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<Item>> Borrow() {
    Item* item = TakeIdle();
    while (item == nullptr) {
      RETURN_IF_ERROR(Stock(1));
      item = TakeIdle();
    }
    return std::shared_ptr<Item>(item, [this](Item* lent) { Return(lent); });
  }

 private:
  Item* TakeIdle() {
    const absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;
    Item* item = idle_.front().release();
    idle_.pop_front();
    return item;
  }

  void Return(Item* item) {
    const absl::MutexLock lock(&mutex_);
    idle_.emplace_back(item);
  }

  const std::function<absl::StatusOr<Item>()> make_;
  absl::Mutex mutex_;
  std::deque<std::unique_ptr<Item>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_POOL_H_
