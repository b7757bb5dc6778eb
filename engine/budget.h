// Shares a device's memory limit between resident tensors and running plans.
//
// A plan reserves its worst case in one step and never waits again, so plans cannot deadlock. Large
// plans are admitted in the order they came; small ones pass them, in memory kept for that.

#ifndef RIFFLE_ENGINE_BUDGET_H_
#define RIFFLE_ENGINE_BUDGET_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace riffle::engine {

// Says whether the caller has gone, or its deadline has passed.
using Abandoned = absl::FunctionRef<bool()>;

class Budget;

// Bytes held against a budget until this is destroyed. Not thread-safe.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept { *this = std::move(other); }
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    std::swap(resident_, other.resident_);
    std::swap(twin_, other.twin_);
    return *this;
  }
  ~Reservation() { ShrinkTo(0); }

  int64_t bytes() const { return bytes_; }

  // The same bytes in another budget, which from now on grow, shrink and split with these.
  void Pair(Reservation twin) { twin_ = std::make_unique<Reservation>(std::move(twin)); }

  // Never waits.
  absl::Status GrowTo(int64_t bytes);
  void ShrinkTo(int64_t bytes);

  // Moves some of the bytes to a reservation of their own.
  Reservation Split(int64_t bytes);

  // Resident bytes are those that no plan can wait for.
  void SetResident(bool resident);

 private:
  friend class Budget;
  Reservation(Budget* budget, int64_t bytes) : budget_(budget), bytes_(bytes) {}

  Budget* budget_ = nullptr;
  int64_t bytes_ = 0;
  bool resident_ = false;
  std::unique_ptr<Reservation> twin_;
};

class Budget {
 public:
  struct Usage {
    int64_t limit;
    int64_t used;
    int64_t resident;
    int64_t waiting;  // Large plans.
  };

  explicit Budget(int64_t limit, std::string_view name = "the server's memory limit")
      : limit_(limit), name_(name) {}

  // Waits for room, unless resident tensors leave too little for there ever to be any.
  absl::StatusOr<Reservation> Reserve(int64_t bytes, Abandoned abandoned);

  Usage usage() const;

 private:
  friend class Reservation;

  bool HasRoomForLarge(int64_t bytes) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckCanEverFit(int64_t bytes) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t limit_;
  const std::string_view name_;
  mutable absl::Mutex mutex_;
  absl::CondVar changed_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t resident_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<int64_t> queue_ ABSL_GUARDED_BY(mutex_);  // The sizes of waiting large plans.
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_BUDGET_H_
