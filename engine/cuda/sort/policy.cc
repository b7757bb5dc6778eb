// A segmented sample sort. Short segments are sorted in registers and middling ones in shared
// memory. Longer ones are cut into buckets by sampled splitters, and the buckets are then sorted as
// ragged segments in the same way; so one that came out too long is simply cut again. Keys of
// a byte or two get a radix sort instead.

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "engine/cuda/primitives.h"
#include "engine/cuda/sort/paths.h"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

class Sorter {
 public:
  Sorter(Queue& queue, const Sorting& sorting)
      : queue_(queue),
        tuning_(queue.tuning().cuda),
        width_(WidthOf(sorting.order.dtype)),
        is_float_(KindOf(sorting.order.dtype) == DtypeKind::kFloat),
        whole_{.sorting = sorting, .segments = sorting.segments} {
    whole_.from.bits = const_cast<void*>(sorting.keys);
    whole_.wide_positions =
        BitWidth(sorting.segments.length) >= queue.tuning().narrow_word_bits / 2;
    for (tile_ = static_cast<int>(tuning_.tile_length);
         TileSharedBytes(whole_, tile_) > queue.hardware().shared_bytes;)
      tile_ /= 2;
  }

  absl::Status Run() {
    return ForEachBatch(queue_, whole_.segments, [&](const Batch& batch) {
      BatchSort job = whole_;
      job.batch = batch;
      return SortBatch(job, 0);
    });
  }

 private:
  absl::Status SortBatch(const BatchSort& job, int depth) {
    if (depth == 0 && ByRadix(job.batch.max_length)) return SortByBytes(job);
    if (job.batch.max_length > tile_) {
      const bool restores = depth == 0 && !job.sorting.wants_indices && is_float_;
      return restores ? CutAndRestore(job) : Cut(job, depth, {});
    }
    if (depth == 0 && job.batch.max_length <= LongestForNetwork(job) && !job.wide_positions) {
      SortByWarps(queue_, job);
    } else {
      // Floats' keys are logarithmic, but within a bucket that hardly shows.
      SortByBlocks(queue_, job, depth > 0 || !is_float_);
    }
    return queue_.status();
  }

  // A network's cost is that of the next power of two, and rises with the keys' width.
  int64_t LongestForNetwork(const BatchSort& job) const {
    const bool whole_lanes = !job.segments.ragged && job.batch.max_length % kEntriesAThread == 0;
    if (width_ == 8) return tuning_.network_length / 4;
    return whole_lanes ? tuning_.network_length : tuning_.network_length / 2;
  }

  bool ByRadix(int64_t length) const {
    // Bools that lost their positions could not get their bits back.
    if (whole_.sorting.order.dtype == Dtype::kBool && length > tile_) return true;
    return width_ <= 2 && length > tuning_.radix_length * width_ * width_;
  }

  absl::Status SortByBytes(BatchSort job) {
    const Sorting& sorting = job.sorting;
    for (int byte = 0; byte < width_; ++byte) {
      Pairs to{sorting.values, sorting.indices};
      if (byte + 1 < width_) {
        ASSIGN_OR_RETURN(to, PairsOn((width_ - 1 - byte) % 2));
      }
      RETURN_IF_ERROR(SortByByte(queue_, job, byte, to));
      job.from = to;
    }
    return absl::OkStatus();
  }

  absl::Status CutAndRestore(const BatchSort& job) {
    const int64_t stride = CeilDiv(job.batch.max_length, AmbiguityMarks::kLength);
    ASSIGN_OR_RETURN(const Buffer marks, queue_.workspace().Allocate(job.batch.count * stride));
    const AmbiguityMarks ambiguous{marks->data<uint8_t>(), stride};
    RETURN_IF_ERROR(Cut(job, 0, ambiguous));
    return RestoreZerosAndNans(queue_, job, ambiguous);
  }

  absl::Status Cut(const BatchSort& job, int depth, AmbiguityMarks ambiguous) {
    // Even where one level should do, a bucket may come out too long.
    RETURN_IF_ERROR(PairsOn(1).status());
    ASSIGN_OR_RETURN(const Pairs to, PairsOn(depth % 2));
    // Most buckets then fit half a tile, which leaves room for several blocks a multiprocessor.
    Cutting cutting{
        .bucket_length = tile_ * 13 / 32, .samples = tile_, .to = to, .ambiguous = ambiguous};
    cutting.slots = static_cast<int>(std::min<int64_t>(
        std::bit_ceil<uint64_t>(CeilDiv(job.batch.max_length, cutting.bucket_length)),
        tuning_.buckets));
    const int64_t count = job.batch.count * cutting.slots;
    ASSIGN_OR_RETURN(const Buffer begins, queue_.workspace().AllocateArray<int64_t>(count));
    ASSIGN_OR_RETURN(const Buffer ends, queue_.workspace().AllocateArray<int64_t>(count));
    cutting.begins = begins->data<int64_t>();
    cutting.ends = ends->data<int64_t>();
    RETURN_IF_ERROR(CutIntoBuckets(queue_, job, cutting));

    BatchSort buckets = job;
    buckets.from = cutting.to;
    buckets.lost_positions = !job.sorting.wants_indices;
    buckets.segments = {.count = count,
                        .length = job.batch.max_length,
                        .ragged = true,
                        .offsets = cutting.begins,
                        .ends = cutting.ends};
    const auto sort_buckets = [&](const Batch& batch) {
      buckets.batch = batch;
      return SortBatch(buckets, depth + 1);
    };
    // Idle threads cost less than another launch, and much less than another round of cutting.
    const auto joins = [&](const Batch& longer, const Batch& shorter) {
      const int64_t tiles = shorter.count * longer.max_length / tile_;
      const int blocks = queue_.hardware().multiprocessors;
      return longer.max_length <= tile_ ? tiles <= blocks
                                        : shorter.max_length > tile_ && tiles <= 32 * blocks;
    };
    if (!queue_.dry()) return ForEachBatch(queue_, buckets.segments, sort_buckets, joins);
    // No bound says that buckets shrink, so a dry run goes by what is expected of them.
    ASSIGN_OR_RETURN(const Buffer bins,
                     queue_.workspace().AllocateArray<int64_t>(count + kMaxBuckets));
    return sort_buckets({count, 2 * job.batch.max_length / cutting.slots});
  }

  // Elements move to and fro between two sides. The first is the sort's outputs, as far as they can
  // serve; a block can finish its segment in place there.
  absl::StatusOr<Pairs> PairsOn(int side) {
    if (sides_[side]) return *sides_[side];
    const Sorting& sorting = whole_.sorting;
    const auto allocate = [&](int width) -> absl::StatusOr<void*> {
      ASSIGN_OR_RETURN(scratch_.emplace_back(),
                       queue_.workspace().Allocate(sorting.segments.elements() * width));
      return scratch_.back()->data();
    };
    Pairs pairs{sorting.values, {.width = whole_.wide_positions ? 8 : 4}};
    if (side == 1 || !sorting.wants_values) {
      ASSIGN_OR_RETURN(pairs.bits, allocate(width_));
    }
    if (side == 0 && sorting.wants_indices && sorting.indices.width == pairs.positions.width) {
      pairs.positions = sorting.indices;
    } else if (sorting.wants_indices) {
      ASSIGN_OR_RETURN(pairs.positions.data, allocate(pairs.positions.width));
    }
    return sides_[side].emplace(pairs);
  }

  Queue& queue_;
  const CudaTuning& tuning_;
  const int width_;
  const bool is_float_;
  BatchSort whole_;
  int tile_ = 0;
  std::array<std::optional<Pairs>, 2> sides_;
  std::vector<Buffer> scratch_;
};

}  // namespace

absl::Status Sort(Queue& queue, const Sorting& sorting) { return Sorter(queue, sorting).Run(); }

}  // namespace riffle::engine::cuda
