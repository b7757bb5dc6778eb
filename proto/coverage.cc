#include "proto/coverage.h"

#include <iterator>

#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle {
namespace {

// Bounds the memory that a peer can tie up with tiny chunks.
constexpr size_t kMaxRuns = 4096;

}  // namespace

absl::Status Coverage::Add(uint64_t offset, uint64_t size) {
  if (!RangeFits(offset, size, total_)) {
    return Invalid("a chunk of ", size, " bytes at offset ", offset,
                   " is out of range; the tensor has ", total_, " bytes");
  }
  if (size == 0) return absl::OkStatus();
  const auto start = static_cast<int64_t>(offset);
  auto end = static_cast<int64_t>(offset + size);
  const auto next = runs_.lower_bound(start);
  const auto previous = next == runs_.begin() ? runs_.end() : std::prev(next);
  if ((next != runs_.end() && next->first < end) ||
      (previous != runs_.end() && previous->second > start)) {
    return Invalid("the chunk of bytes ", start, " to ", end,
                   " repeats or overlaps an earlier one");
  }
  if (next != runs_.end() && next->first == end) {
    end = next->second;
    runs_.erase(next);
  }
  if (previous != runs_.end() && previous->second == start) {
    previous->second = end;
  } else if (runs_.size() < kMaxRuns) {
    runs_.emplace(start, end);
  } else {
    return Invalid("chunks leave more than ", kMaxRuns, " separate runs; send them more in order");
  }
  return absl::OkStatus();
}

absl::Status Coverage::CheckComplete() const {
  auto run = runs_.begin();
  const int64_t covered = run != runs_.end() && run->first == 0 ? (run++)->second : 0;
  if (covered == total_) return absl::OkStatus();
  return Invalid("bytes ", covered, " to ", run == runs_.end() ? total_ : run->first, " of ",
                 total_, " are missing");
}

}  // namespace riffle
