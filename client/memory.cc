#include "client/memory.h"

#include <algorithm>
#include <bit>

namespace riffle::internal {
namespace {

// One such ring is kept for good: making it would take longer than the small call that it serves.
constexpr int64_t kLeastRing = kMiB;

int64_t IdleLimit() {
  static const int64_t limit = UsableHostBytes() / 4;
  return limit;
}

std::optional<Attached> Attach(std::shared_ptr<Segment> segment, Patience& patience) {
  if (segment == nullptr) return std::nullopt;
  absl::StatusOr<std::string> id = segment->Attach(patience);
  if (!id.ok()) return std::nullopt;
  return Attached{std::move(segment), *std::move(id)};
}

}  // namespace

Memory::Memory(std::optional<std::string> socket_path)
    : socket_path_(std::move(socket_path)),
      private_(IdleLimit()),
      arrays_(std::make_shared<Recycler<Segment>>(IdleLimit())),
      rings_(std::make_shared<Recycler<Segment>>(IdleLimit())) {}

std::shared_ptr<Segment> Memory::Take(Recycler<Segment>& recycler, int64_t bytes) {
  if (!socket_path_) return nullptr;
  const auto make = [&](int64_t size) {
    absl::StatusOr<std::shared_ptr<Segment>> segment = Segment::Create(*socket_path_, size);
    if (segment.ok()) (*segment)->Populate();
    return segment;
  };
  const int64_t unit = bytes >= kHugePage ? kHugePage : 64 * kKiB;
  return recycler.Take(RoundUp(bytes, unit), make).value_or(nullptr);
}

std::shared_ptr<Segment> Memory::NewArray(int64_t bytes) {
  std::shared_ptr<Segment> segment = Take(*arrays_, bytes);
  return segment != nullptr && segment->Expose() ? segment : nullptr;
}

std::optional<Attached> Memory::NewResult(int64_t bytes, Patience& patience) {
  return Attach(NewArray(bytes), patience);
}

std::optional<Attached> Memory::NewRing(int64_t bytes, Patience& patience) {
  const auto size = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(bytes, kLeastRing)));
  return Attach(Take(*rings_, size), patience);
}

std::optional<Attached> Memory::Holding(ByteSpan bytes, Patience& patience) const {
  return socket_path_ ? Attach(Segment::Holding(bytes, *socket_path_), patience) : std::nullopt;
}

void Memory::Trim() {
  private_.Trim();
  arrays_->Trim();
  rings_->Trim(kLeastRing);
}

void Memory::Clear() {
  private_.Clear();
  arrays_->Clear();
  rings_->Clear();
}

}  // namespace riffle::internal
