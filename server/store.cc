#include "server/store.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "proto/convert.h"
#include "proto/status.h"

namespace riffle::server {
namespace {

constexpr size_t kMinHandleBytes = 16;
constexpr size_t kMaxHandleBytes = 64;
constexpr size_t kMaxNameBytes = 255;
constexpr int64_t kMaxTensors = 1 << 20;

}  // namespace

int64_t Store::size() const {
  const absl::MutexLock lock(&mutex_);
  return std::ssize(by_handle_);
}

absl::Status Store::CheckCanKeep(const v1::Resident& wish) const {
  const size_t handle_bytes = wish.handle().size();
  if ((handle_bytes > 0 || wish.name().empty()) &&
      (handle_bytes < kMinHandleBytes || handle_bytes > kMaxHandleBytes)) {
    return Invalid("a handle has ", handle_bytes, " bytes; give ", kMinHandleBytes, " to ",
                   kMaxHandleBytes, " random ones, or a name");
  }
  if (wish.name().size() > kMaxNameBytes || std::ranges::any_of(wish.name(), absl::ascii_iscntrl)) {
    return Invalid("name is ", Quote(wish.name()), "; it must have at most ", kMaxNameBytes,
                   " bytes, and no control characters");
  }
  if (size() < kMaxTensors) return absl::OkStatus();
  return Permanent(Error(absl::StatusCode::kResourceExhausted, "the server holds its limit of ",
                         kMaxTensors, " resident tensors; release some"));
}

v1::Resident Store::Keep(const v1::Resident& wish, engine::Tensor tensor) {
  const std::string handle = wish.handle().empty() ? RandomHex(kMinHandleBytes) : wish.handle();
  v1::Resident by_name;
  by_name.set_name(wish.name());
  std::vector<engine::Tensor> replaced;
  const absl::MutexLock lock(&mutex_);
  for (const v1::Resident& taken : {wish, by_name}) {
    if (const auto old = Locate(taken); old != by_handle_.end()) replaced.push_back(Remove(old));
  }
  by_handle_[handle] = {engine::Residency(tensor.buffer), std::move(tensor), wish.name(),
                        Clock::now()};
  if (!wish.name().empty()) handle_by_name_[wish.name()] = handle;
  return Describe(handle, wish.name());
}

absl::StatusOr<engine::Tensor> Store::Find(const v1::Resident& resident) {
  const absl::MutexLock lock(&mutex_);
  const auto found = Locate(resident);
  if (found == by_handle_.end()) return NotFound(resident);
  found->second.used = Clock::now();
  return found->second.tensor;
}

void Store::Renew(const std::string& handle) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = by_handle_.find(handle); found != by_handle_.end()) {
    found->second.used = Clock::now();
  }
}

bool Store::Release(const v1::Resident& resident) {
  engine::Tensor released;
  const absl::MutexLock lock(&mutex_);
  const auto found = Locate(resident);
  if (found == by_handle_.end()) return false;
  released = Remove(found);
  return true;
}

absl::StatusOr<v1::ListResponse> Store::List(const std::string& name) const {
  v1::ListResponse response;
  const absl::MutexLock lock(&mutex_);
  const auto [first, end] = name.empty() ? std::pair(handle_by_name_.begin(), handle_by_name_.end())
                                         : handle_by_name_.equal_range(name);
  if (first == end && !name.empty()) return NotFound(Describe("", name));
  for (const auto& [listed_name, handle] : std::ranges::subrange(first, end)) {
    v1::Tensor& tensor = *response.add_tensors();
    SetType(by_handle_.at(handle).tensor.type, tensor);
    *tensor.mutable_resident() = Describe(handle, listed_name);
  }
  return response;
}

void Store::ReleaseExpired() {
  const Clock::time_point oldest = Clock::now() - absl::ToChronoMilliseconds(lease_);
  std::vector<engine::Tensor> expired;
  const absl::MutexLock lock(&mutex_);
  for (auto next = by_handle_.begin(); next != by_handle_.end();) {
    const auto entry = next++;
    if (entry->second.name.empty() && entry->second.used < oldest) expired.push_back(Remove(entry));
  }
}

Store::Entries::iterator Store::Locate(const v1::Resident& resident) {
  if (!resident.handle().empty()) return by_handle_.find(resident.handle());
  const auto named = handle_by_name_.find(resident.name());
  return named == handle_by_name_.end() ? by_handle_.end() : by_handle_.find(named->second);
}

engine::Tensor Store::Remove(Entries::iterator entry) {
  engine::Tensor tensor = std::move(entry->second.tensor);
  handle_by_name_.erase(entry->second.name);
  by_handle_.erase(entry);
  return tensor;
}

v1::Resident Store::Describe(const std::string& handle, const std::string& name) const {
  v1::Resident resident;
  resident.set_handle(handle);
  resident.set_name(name);
  resident.set_instance_id(instance_id_);
  return resident;
}

absl::Status Store::NotFound(const v1::Resident& resident) const {
  const auto error = [](const auto&... pieces) {
    return Error(absl::StatusCode::kNotFound, pieces...);
  };
  if (resident.handle().empty()) return error("no tensor is named ", Quote(resident.name()));
  const std::string tensor =
      resident.name().empty() ? "the resident tensor" : Text("tensor ", Quote(resident.name()));
  if (!resident.instance_id().empty() && resident.instance_id() != instance_id_) {
    return error(tensor, " was put on server instance ", Quote(resident.instance_id()),
                 ", but this is ", Quote(instance_id_),
                 ": the server restarted, or this is another one");
  }
  if (!resident.name().empty()) return error(tensor, " has since been removed or replaced");
  return error(tensor, " is gone: it was released, or nobody renewed its lease for ",
               absl::FormatDuration(lease_));
}

}  // namespace riffle::server
