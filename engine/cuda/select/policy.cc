// Chooses how to select from a batch of segments, and with what shape of launch.

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "engine/cuda/primitives.h"
#include "engine/cuda/select/paths.h"
#include "engine/cuda/words/word_size.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kMinGroupShift = 2;
constexpr int kMaxGroupShift = 7;
constexpr int kMaxThreads = 1024;
constexpr int64_t kSharedGroupBytes = 16 * kKiB;
constexpr int64_t kEvictFirstBytes = 192 * kMiB;
// So short an input is best left in the cache, from which its groups are read again.
constexpr int64_t kCachedBytes = 8 * kMiB;
// Groups pay once there are this many for each one that is read again.
constexpr int kGroupsPerK = 4;

int Log2(double value) { return static_cast<int>(std::lround(std::log2(std::max(value, 1.0)))); }

class BlockPlanner {
 public:
  BlockPlanner(const Queue& queue, const BatchSelection& job)
      : tuning_(queue.tuning().cuda),
        hardware_(queue.hardware()),
        count_(job.batch.count),
        length_(job.batch.max_length),
        k_(job.selection.k),
        last_only_(job.selection.wanted == Wanted::kLastOnly),
        streams_fast_(WidthOf(job.selection.order.dtype) >= 4),
        vectors_(MaxVectors(job.selection.order.dtype, length_)),
        key_bytes_(std::max(WidthOf(job.selection.order.dtype), 4)),
        word_bytes_(FitsNarrowWord(job.selection.order.dtype, length_, queue.tuning()) ? 8 : 16) {}

  std::optional<BlockPlan> Plan() const {
    const bool crowded =
        static_cast<double>(count_) >= tuning_.crowded_segments * hardware_.multiprocessors;
    const bool alone = length_ <= (crowded ? tuning_.crowded_block_length : tuning_.block_length);
    if (k_ <= tuning_.block_k) {
      BlockPlan plan = alone ? Alone() : AfterWholeCard();
      plan.capacity = static_cast<int>(RoundUp(std::min(k_ + k_ / 2 + 64, length_), 2));
      if (SizeSharedMemory(plan)) return plan;
    }
    if (!last_only_ || !alone) return std::nullopt;
    BlockPlan plan{.threads = Alone().threads};
    plan.capacity = plan.threads;
    SizeSharedMemory(plan);
    return plan;
  }

 private:
  int64_t GroupsAt(int shift) const { return CeilDiv(vectors_, int64_t{1} << shift); }

  // Small blocks hide each other's barriers; large ones fill the card when there are few.
  BlockPlan Alone() const {
    BlockPlan plan{.threads = std::clamp(1 << Log2(vectors_ / 16.0), 64, 256)};
    // Groups are read again from the cache, unless so much passes through that they would be gone.
    plan.evict_first = count_ * vectors_ * kVectorBytes <= kEvictFirstBytes;
    // A quick first ceiling needs a little more than a thread for each of the k.
    while (plan.threads < 256 && 4 * plan.threads < 5 * k_) plan.threads *= 2;
    while (plan.threads < kMaxThreads &&
           (plan.threads * 4 < k_ ||
            (2 * plan.threads <= vectors_ &&
             2 * count_ * plan.threads <= int64_t{hardware_.multiprocessors} * kMaxThreads))) {
      plan.threads *= 2;
    }
    const double groups = std::max(2.0 * kGroupsPerK * k_, 4.0 * plan.threads);
    int shift = std::clamp(Log2(vectors_ / groups), kMinGroupShift, kMaxGroupShift);
    while (GroupsAt(shift) * key_bytes_ > kSharedGroupBytes + 64) ++shift;
    if (shift <= kMaxGroupShift && GroupsAt(shift) >= kGroupsPerK * k_) plan.group_shift = shift;
    return plan;
  }

  // The finishing block is limited by the bytes that it reads, so each level gets an equal part:
  // the top level three times, and k nodes' children on each level below.
  BlockPlan AfterWholeCard() const {
    BlockPlan plan{.threads = count_ <= hardware_.multiprocessors ? kMaxThreads : kMaxThreads / 2};
    plan.evict_first = count_ * vectors_ * kVectorBytes > kCachedBytes;
    // Two blocks a multiprocessor keep memory busy. More scatter its accesses, and cost 3%.
    if (streams_fast_) plan.tile_padding_bytes = (hardware_.shared_bytes + kStaticSharedBytes) / 3;
    const auto k = static_cast<double>(k_);
    const auto vectors = static_cast<double>(vectors_);
    // Smaller groups' keys would pass a tenth of the input.
    const int least_shift = kMinGroupShift + 1;
    const auto clamped = [&](int shift) { return std::clamp(shift, least_shift, kMaxGroupShift); };
    plan.group_shift = clamped(Log2(std::sqrt(3.0 * key_bytes_ * vectors / (kVectorBytes * k))));
    plan.tile_shift = std::countr_zero<unsigned>(kTileStepVectors);
    if (GroupsAt(plan.group_shift) < 2 * k_) return {.threads = plan.threads};
    if (GroupsAt(plan.group_shift) <= tuning_.one_level_groups ||
        GroupsAt(plan.tile_shift) < kGroupsPerK * k_) {
      return plan;
    }
    const double level_bytes =
        std::cbrt(3.0 * key_bytes_ * key_bytes_ * kVectorBytes * k * k * vectors);
    // Tiles stay short, so that the card is busy to the end.
    const double tiles = std::max(level_bytes / key_bytes_, kGroupsPerK * k);
    plan.two_levels = true;
    plan.tile_shift = std::max(plan.tile_shift, Log2(vectors / tiles));
    plan.group_shift = clamped(Log2(level_bytes / (kVectorBytes * k)));
    return plan;
  }

  bool SizeSharedMemory(BlockPlan& plan) const {
    const int64_t groups =
        plan.group_shift > 0 && plan.tile_shift == 0 ? GroupsAt(plan.group_shift) : 0;
    plan.shared_bytes = 2 * plan.capacity * word_bytes_ + 4 * plan.threads +
                        static_cast<int>(RoundUp(groups * key_bytes_, kVectorBytes));
    return plan.shared_bytes <= hardware_.shared_bytes;
  }

  const CudaTuning& tuning_;
  const Hardware& hardware_;
  const int64_t count_;
  const int64_t length_;
  const int64_t k_;
  const bool last_only_;
  const bool streams_fast_;  // Whether the first pass is limited by memory, not instructions.
  const int64_t vectors_;
  const int key_bytes_;
  const int word_bytes_;
};

absl::Status SelectFromBatch(Queue& queue, const BatchSelection& job) {
  const CudaTuning& tuning = queue.tuning().cuda;
  if (job.batch.max_length <= tuning.tiny_length) {
    SelectByThreads(queue, job);
  } else if (job.batch.max_length <= tuning.warp_length && job.selection.k <= kMaxWarpK) {
    SelectByWarps(queue, job);
  } else if (const std::optional<BlockPlan> plan = BlockPlanner(queue, job).Plan()) {
    return SelectByBlocks(queue, job, *plan);
  } else {
    return SelectByBrackets(queue, job);
  }
  return queue.status();
}

}  // namespace

absl::Status Select(Queue& queue, const Selection& selection) {
  if (selection.wanted == Wanted::kAllInOrder && !selection.segments.ragged &&
      selection.k > kMaxWarpK &&
      selection.k >= selection.segments.length / queue.tuning().cuda.sorted_share) {
    return SelectBySorting(queue, selection);
  }
  return ForEachBatch(queue, selection.segments, [&](const Batch& batch) {
    BatchSelection job{selection, batch};
    job.selection.k = std::min(selection.k, batch.max_length);
    return SelectFromBatch(queue, job);
  });
}

}  // namespace riffle::engine::cuda
