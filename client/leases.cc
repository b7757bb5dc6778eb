#include "client/leases.h"

#include <algorithm>

namespace riffle::internal {
namespace {

constexpr auto kRetryRenewalAfter = std::chrono::milliseconds(500);

// Early enough that some attempts can fail.
Clock::time_point RenewalTime(double lease_seconds) {
  return Clock::now() +
         absl::ToChronoMilliseconds(absl::Seconds(std::min(lease_seconds / 4, 3600.0)));
}

}  // namespace

void Leases::Hold(const std::string& handle, double lease_seconds) {
  const absl::MutexLock lock(&mutex_);
  ++held_[handle].holders;
  next_renewal_ = std::min(next_renewal_, RenewalTime(lease_seconds));
}

void Leases::Drop(const std::string& handle) {
  const absl::MutexLock lock(&mutex_);
  const auto found = held_.find(handle);
  if (found == held_.end() || --found->second.holders > 0) return;
  if (!found->second.shared) dropped_.push_back(handle);
  held_.erase(found);
}

void Leases::Share(const std::string& handle) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = held_.find(handle); found != held_.end()) found->second.shared = true;
}

void Leases::DropAll() {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [handle, holding] : std::exchange(held_, {})) {
    if (!holding.shared) dropped_.push_back(handle);
  }
}

std::vector<std::string> Leases::TakeDropped() {
  const absl::MutexLock lock(&mutex_);
  // So many that they would swell a message wait for the next.
  const auto first = dropped_.end() - std::min<int64_t>(std::ssize(dropped_), 4096);
  std::vector<std::string> taken(first, dropped_.end());
  dropped_.erase(first, dropped_.end());
  return taken;
}

void Leases::ReturnDropped(const std::vector<std::string>& handles) {
  const absl::MutexLock lock(&mutex_);
  dropped_.append_range(handles);
}

std::vector<std::string> Leases::Due() {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::string> handles;
  if (Clock::now() < next_renewal_) return handles;
  next_renewal_ = held_.empty() ? Clock::time_point::max() : Clock::now() + kRetryRenewalAfter;
  handles.reserve(held_.size());
  for (const auto& [handle, holding] : held_) handles.push_back(handle);
  return handles;
}

void Leases::Renewed(double lease_seconds) {
  const absl::MutexLock lock(&mutex_);
  next_renewal_ = RenewalTime(lease_seconds);
}

}  // namespace riffle::internal
