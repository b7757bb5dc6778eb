// One level of the sample sort. For each segment a block sorts a random sample, and takes evenly
// spaced splitters from it. One pass counts the buckets, and another moves the elements: a block
// groups a tile by bucket in shared memory, and reserves room for each group with one atomic.
//
// Traffic: two reads and a write.

#include <cmath>

#include "engine/cuda/sort/classifier.cuh"
#include "engine/cuda/sort/tile_sort.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kSamplesABucket = 32;

// If it takes several levels, each gets about as many. With three or more, a bucket is always
// shorter than its segment: either two splitters' keys differ, or positions split the keys.
__device__ uint32_t BucketsFor(int64_t length, const Cutting& cutting) {
  const float in_all =
      ceilf(static_cast<float>(length) / static_cast<float>(cutting.bucket_length));
  const auto slots = static_cast<float>(cutting.slots);
  const float levels = in_all <= slots ? 1 : ceilf(__log2f(in_all) / __log2f(0.8F * slots));
  return std::clamp<uint32_t>(levels == 1 ? in_all : ceilf(__powf(in_all, 1 / levels)), 3,
                              cutting.slots);
}

template <class Encoder, class Position>
struct Level {
  using Segment = SortSegment<Encoder, Position>;
  using Entry = typename Segment::Entry;

  BatchSort job;
  Encoder encode;
  Cutting cutting;
  Splitters<Entry> splitters;

  __device__ Counter* EndOf(int64_t segment, int bucket) const {
    return reinterpret_cast<Counter*>(cutting.ends) + segment * cutting.slots + bucket;
  }
};

template <class Encoder, class Position>
struct ChooseSplitters {
  using Segment = SortSegment<Encoder, Position>;
  using Entry = typename Segment::Entry;
  static constexpr int kMaxThreads = 1024;

  // One entry from each of `count` strata.
  struct Sample {
    __device__ Entry operator[](uint32_t i) const {
      const uint32_t longer = min(i, spare);
      return segment[i * width + longer + __umul64hi(Scramble(i, salt), width + (i < spare))];
    }

    const Segment& segment;
    Position width;
    uint32_t spare;  // How many strata are one longer.
    uint64_t salt;
  };

  Level<Encoder, Position> level;
  uint64_t salt;

  __device__ void operator()() const {
    const Segment segment(level.job, level.encode, blockIdx.x);
    const uint32_t buckets = BucketsFor(segment.length(), level.cutting);
    const uint32_t count = std::min<Position>(
        segment.length(), min(kSamplesABucket * buckets, Threads() * kEntriesAThread));
    const int64_t first_slot = int64_t{blockIdx.x} * level.cutting.slots;
    for (uint32_t slot = Thread(); slot < level.cutting.slots; slot += Threads()) {
      level.cutting.ends[first_slot + slot] = 0;
      if (slot >= buckets) level.splitters.entries[first_slot + slot] = level.splitters.Unused();
    }
    const Sample sample{segment, segment.length() / count,
                        static_cast<uint32_t>(segment.length() % count), salt};
    Entry mine[kEntriesAThread];
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) mine[e] = sample[min(HeldIndex(e), count - 1)];
    TileSort<Entry> sort(count, salt);
    sort.Arrange(mine, sample, /*smooth=*/false);
    sort.ForEach([&](uint32_t rank, const Entry& entry) {
      const uint32_t splitter = (rank * buckets + count - 1) / count;
      if (splitter < buckets && splitter * count / buckets == rank)
        level.splitters.entries[first_slot + splitter] = entry;
    });
  }
};

__device__ uint32_t* BucketCounts() {
  __shared__ uint32_t counts[kMaxBuckets];
  return counts;
}

template <class Encoder, class Position>
struct CountBuckets {
  using Segment = SortSegment<Encoder, Position>;
  static constexpr int kMaxThreads = kMoveThreads;
  static constexpr int kMinBlocks = sizeof(typename Segment::Entry) == 8 ? 3 : 2;

  Level<Encoder, Position> level;
  uint32_t stretch;  // The splitters are loaded once for this many elements.
  uint32_t blocks;   // For each segment.

  __device__ void operator()() const {
    uint32_t* counts = BucketCounts();
    const int64_t number = blockIdx.x / blocks;
    const Segment segment(level.job, level.encode, number);
    const Position first = Position{blockIdx.x % blocks} * stretch;
    if (first >= segment.length()) return;
    const Classifier classifier(level.splitters, number);
    counts[Thread()] = 0;
    __syncthreads();
    const Position end = std::min<Position>(first + stretch, segment.length());
#pragma unroll 1
    for (Position start = first; start < end; start += kMoveTile) {
      WithTile(segment, start, classifier.needs_positions(), [&](const auto& part) {
        uint32_t buckets[kEntriesAThread];
        classifier.Classify(part, level.encode, buckets);
#pragma unroll
        for (int e = 0; e < kEntriesAThread; ++e) {
          if (part.Has(e)) atomicAdd(&counts[buckets[e]], 1);
        }
        if (level.cutting.ambiguous.marks != nullptr) MarkAmbiguous(part, number, start);
      });
    }
    __syncthreads();
    if (counts[Thread()] > 0) atomicAdd(level.EndOf(number, Thread()), counts[Thread()]);
  }

  // What a segment lacks of its last tile counts as zeros, which does no harm.
  template <class Part>
  __device__ void MarkAmbiguous(const Part& part, int64_t number, Position start) const {
    bool any = false;
#pragma unroll
    for (const auto bits : part.bits) any |= level.encode.IsAmbiguous(level.encode(bits));
    any = __any_sync(kAllLanes, any);
    const auto& [marks, stride] = level.cutting.ambiguous;
    if (Lane() == 0 && part.Has(0))
      marks[number * stride + start / AmbiguityMarks::kLength + Warp()] = any;
  }
};

// Turns the counts in `ends` into empty buckets, each where it will start.
struct PlaceBuckets {
  static constexpr int kMaxThreads = kMaxBuckets;

  BatchSort job;
  Cutting cutting;

  __device__ void operator()() const {
    const int64_t slot = int64_t{blockIdx.x} * cutting.slots + Thread();
    const bool real = Thread() < cutting.slots;
    const int64_t before = BlockSumBefore(real ? cutting.ends[slot] : 0);
    if (real)
      cutting.begins[slot] = cutting.ends[slot] =
          job.segments.BeginOf(job.batch.SegmentAt(blockIdx.x)) + before;
  }
};

template <class Encoder, class Position, bool kMovesPositions>
struct FillBuckets {
  using Segment = SortSegment<Encoder, Position, kMovesPositions>;

  static constexpr int kMaxThreads = kMoveThreads;
  static constexpr int kMinBlocks =
      sizeof(typename Segment::Entry) == 8 && !kMovesPositions ? 3 : 2;

  Level<Encoder, Position> level;
  uint32_t tiles;  // For each segment.

  __device__ void operator()() const {
    const int64_t number = blockIdx.x / tiles;
    const Segment segment(level.job, level.encode, number);
    const Position start = Position{blockIdx.x % tiles} * kMoveTile;
    if (start >= segment.length()) return;
    WithTile(segment, start, /*with_positions=*/true,
             [&](const auto& part) { Fill(part, number, segment.begin()); });
  }

  template <class Part>
  __device__ void Fill(const Part& part, int64_t number, int64_t begin) const {
    uint32_t* counts = BucketCounts();
    Pairs to = level.cutting.to;
    // Known now, this frees the positions' registers.
    if (!kMovesPositions) to.positions = {};
    const Classifier classifier(level.splitters, number);
    counts[Thread()] = 0;
    __syncthreads();

    uint32_t tags[kEntriesAThread];  // A bucket, with a place in it above.
    classifier.Classify(part, level.encode, tags);
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (part.Has(e)) tags[e] += atomicAdd(&counts[tags[e]], 1) << 16;
    }
    __syncthreads();

    const uint32_t in_bucket = counts[Thread()];
    const Counter room = in_bucket > 0 ? atomicAdd(level.EndOf(number, Thread()), in_bucket) : 0;
    const uint32_t group_start = BlockSumBefore(in_bucket);
    counts[Thread()] = group_start;
    __syncthreads();

#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (part.Has(e)) part.Stage(e, counts[tags[e] & 0xffff] + (tags[e] >> 16), tags[e], to);
    }
    Part::Shifts()[Thread()] = static_cast<Position>(room - begin) - group_start;
    __syncthreads();
    part.Write(to, begin);
  }
};

template <class Encoder, class Position>
absl::Status CutWith(Queue& queue, Level<Encoder, Position> level) {
  using Entry = typename Level<Encoder, Position>::Entry;
  const auto& [count, max_length, segments] = level.job.batch;
  const Cutting& cutting = level.cutting;
  ASSIGN_OR_RETURN(const Buffer splitters,
                   queue.workspace().AllocateArray<Entry>(count * cutting.slots));
  using KeyGuide = Guide<typename Entry::Key>;
  ASSIGN_OR_RETURN(const Buffer guides, queue.workspace().AllocateArray<KeyGuide>(count));
  const bool has_tables = cutting.slots >= queue.tuning().cuda.buckets_for_table;
  ASSIGN_OR_RETURN(const Buffer tables,
                   queue.workspace().AllocateArray<uint16_t>(has_tables ? count * kCells : 0));
  level.splitters = {cutting.slots, splitters->data<Entry>(), guides->data<KeyGuide>(),
                     has_tables ? tables->data<uint16_t>() : nullptr};

  const int threads = TileThreads(std::min(cutting.samples, kSamplesABucket * cutting.slots));
  Launch(queue, {count, threads, TileSort<Entry>::SharedBytes(threads * kEntriesAThread)},
         ChooseSplitters<Encoder, Position>{level, ProcessSalt()});
  Launch(queue, {count, kMaxBuckets}, SurveySplitters<Entry>{level.splitters});
  const int64_t tiles = CeilDiv(max_length, kMoveTile);
  const uint32_t stretch = kMoveTile * RoundsFor(queue, 4 * count * tiles, 8);
  const int64_t blocks = CeilDiv(max_length, stretch);
  Launch(queue, {count * blocks, kMoveThreads},
         CountBuckets<Encoder, Position>{level, stretch, static_cast<uint32_t>(blocks)});
  Launch(queue, {count, std::max(cutting.slots, kWarp)}, PlaceBuckets{level.job, cutting});
  const Grid grid{count * tiles, kMoveThreads,
                  MoveSharedBytes<SortSegment<Encoder, Position>>(cutting.to)};
  if (level.job.sorting.wants_indices) {
    Launch(queue, grid, FillBuckets<Encoder, Position, true>{level, static_cast<uint32_t>(tiles)});
  } else {
    Launch(queue, grid, FillBuckets<Encoder, Position, false>{level, static_cast<uint32_t>(tiles)});
  }
  return queue.status();
}

}  // namespace

absl::Status CutIntoBuckets(Queue& queue, const BatchSort& job, const Cutting& cutting) {
  return WithSortTypes(job, [&]<class Encoder, class Position>(Encoder encode, Position) {
    return CutWith(queue, Level<Encoder, Position>{job, encode, cutting});
  });
}

}  // namespace riffle::engine::cuda
