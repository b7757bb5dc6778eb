#include "engine/budget.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

constexpr absl::Duration kAbandonmentPoll = absl::Milliseconds(20);

int64_t KeptForSmallPlans(int64_t limit) { return std::min(limit / 16, 64 * kMiB); }

}  // namespace

absl::Status Reservation::GrowTo(int64_t bytes) {
  if (bytes <= bytes_) return absl::OkStatus();
  if (twin_) RETURN_IF_ERROR(twin_->GrowTo(bytes));
  const absl::MutexLock lock(&budget_->mutex_);
  RETURN_IF_ERROR(budget_->CheckCanEverFit(bytes));
  if (budget_->used_ + bytes - bytes_ > budget_->limit_) {
    return absl::ResourceExhaustedError("other calls hold memory that this one turned out to need");
  }
  budget_->used_ += bytes - std::exchange(bytes_, bytes);
  return absl::OkStatus();
}

void Reservation::ShrinkTo(int64_t bytes) {
  if (twin_) twin_->ShrinkTo(bytes);
  if (bytes >= bytes_) return;
  const int64_t freed = std::exchange(bytes_, bytes) - bytes;
  const absl::MutexLock lock(&budget_->mutex_);
  budget_->used_ -= freed;
  if (resident_) budget_->resident_ -= freed;
  budget_->changed_.SignalAll();
}

Reservation Reservation::Split(int64_t bytes) {
  Reservation part(budget_, bytes);
  if (twin_) part.Pair(twin_->Split(bytes));
  bytes_ -= bytes;
  return part;
}

void Reservation::SetResident(bool resident) {
  if (twin_) twin_->SetResident(resident);
  if (std::exchange(resident_, resident) == resident) return;
  const absl::MutexLock lock(&budget_->mutex_);
  budget_->resident_ += resident ? bytes_ : -bytes_;
  budget_->changed_.SignalAll();
}

absl::StatusOr<Reservation> Budget::Reserve(int64_t bytes, Abandoned abandoned) {
  const bool small = bytes <= KeptForSmallPlans(limit_) / 8;
  const absl::MutexLock lock(&mutex_);
  const auto place = small ? queue_.end() : queue_.insert(queue_.end(), bytes);
  const absl::Cleanup leave_queue = [&] {
    if (small) return;
    queue_.erase(place);
    changed_.SignalAll();
  };
  for (;;) {
    RETURN_IF_ERROR(CheckCanEverFit(bytes));
    if (small ? used_ + bytes <= limit_ : place == queue_.begin() && HasRoomForLarge(bytes)) break;
    changed_.WaitWithTimeout(&mutex_, kAbandonmentPoll);
    // Asking may poll the network, which must not hold up other plans.
    mutex_.Unlock();
    const bool gone = abandoned();
    mutex_.Lock();
    if (gone) return absl::CancelledError("the call ended while it waited for memory");
  }
  used_ += bytes;
  return Reservation(this, bytes);
}

bool Budget::HasRoomForLarge(int64_t bytes) const {
  const int64_t kept = KeptForSmallPlans(limit_);
  // A plan that cannot run without the kept memory may have it.
  const bool needs_everything = resident_ + bytes > limit_ - kept;
  return used_ + bytes <= limit_ - (needs_everything ? 0 : kept);
}

absl::Status Budget::CheckCanEverFit(int64_t bytes) const {
  if (resident_ + bytes <= limit_) return absl::OkStatus();
  return Permanent(Error(absl::StatusCode::kResourceExhausted, "the call needs ",
                         FormatBytes(bytes), ", but ", name_, " is ", FormatBytes(limit_),
                         " and resident tensors hold ", FormatBytes(resident_)));
}

Budget::Usage Budget::usage() const {
  const absl::MutexLock lock(&mutex_);
  return {limit_, used_, resident_, std::ssize(queue_)};
}

}  // namespace riffle::engine
