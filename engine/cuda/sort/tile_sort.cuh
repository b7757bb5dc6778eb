// Sorts up to eight entries a thread in shared memory, in about a hundred instructions an entry.
//
// A sorted sample cuts the entries into intervals of about 32. Within its interval, an entry's key
// (or its position, between equal keys) is interpolated to one of 32 buckets. A counting sort puts
// the buckets in order, and each entry then counts the lesser ones in its own. Smooth keys leave
// two or three in a bucket, and the worst leave an interval, whatever the data.

#ifndef RIFFLE_ENGINE_CUDA_SORT_TILE_SORT_CUH_
#define RIFFLE_ENGINE_CUDA_SORT_TILE_SORT_CUH_

#include "engine/cuda/sort/splitters.cuh"
#include "engine/numeric/sampling.h"

namespace riffle::engine::cuda {

// Without `kKeepsPositions`, equal keys come out in any order, and their positions mean nothing.
template <class Entry, bool kKeepsPositions = true>
class TileSort {
 public:
  using Key = typename Entry::Key;
  using Position = typename Entry::Position;
  using Kept = SharedEntries<Entry, kKeepsPositions>;

  // `capacity` is kEntriesAThread for each thread, a power of two from 256 to 8192.
  static constexpr int SharedBytes(int capacity) {
    return 2 * Kept::kBytesEach +
           capacity * (Kept::kBytesEach + sizeof(uint32_t) + sizeof(uint16_t)) +
           capacity / kBucketsAnInterval * (sizeof(Ruler) + SharedEntries<Entry>::kBytesEach);
  }

  __device__ TileSort(uint32_t count, uint64_t salt)
      : count_(count),
        capacity_(Threads() * kEntriesAThread),
        salt_(salt),
        extents_(SharedMemory<uint32_t>()),
        bucket_of_(reinterpret_cast<uint16_t*>(extents_ + capacity_)),
        rulers_(reinterpret_cast<Ruler*>(bucket_of_ + capacity_)),
        tree_{reinterpret_cast<Key*>(rulers_ + MaxIntervals())},
        entries_(EntryMemory(), capacity_ + 2) {
    tree_.positions = reinterpret_cast<Position*>(tree_.keys + MaxIntervals());
  }

  // Groups the entries by bucket. `mine` are the ones that this thread holds, and source[i] is any
  // of them. If `smooth`, it first tries one interval for all, which needs no sample and no search.
  template <class Source>
  __device__ void Arrange(const Entry* mine, const Source& source, bool smooth) {
    Range<Key> keys;
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (Holds(e)) keys.Add(mine[e].key);
    }
    ClearCounts();
    keys = BlockRange(keys);

    uint32_t tags[kEntriesAThread];  // A bucket, with a place in it above.
    bool counted = false;
    if (const bool one_key = keys.least == keys.greatest; smooth || one_key) {
      if (one_key) {
        AssignByPosition(mine, tags);
      } else {
        const Ruler ruler(Entry{0, keys.least}, Entry{0, keys.greatest}, capacity_);
#pragma unroll
        for (int e = 0; e < kEntriesAThread; ++e) tags[e] = ruler.ByKey(mine[e], capacity_);
      }
      counted = Count(tags);
      if (!counted) ClearCounts();
    }
    if (!counted) {
      AssignBySample(source, mine, keys, tags);
      Count(tags);
    }

#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (!Holds(e)) continue;
      const uint32_t bucket = tags[e] & 0xffff;
      const uint32_t slot = (extents_[bucket] & 0xffff) + (tags[e] >> 16);
      entries_.Set(slot, mine[e]);
      bucket_of_[slot] = bucket;
    }
    if (Thread() == 0) entries_.Set(count_, {kGreatest<Position>, kGreatest<Key>});
    __syncthreads();
  }

  // Then calls emit(rank, entry) for each. Neighbouring threads get nearby ranks.
  template <class Emit>
  __device__ void ForEach(Emit emit) const {
#pragma unroll 1
    for (uint32_t slot = Thread(); slot < count_; slot += Threads()) {
      const Entry entry = entries_[slot];
      emit(RankOf(entry, extents_[bucket_of_[slot]]), entry);
    }
  }

 private:
  static constexpr uint32_t kBucketsAnInterval = 32;
  static constexpr uint32_t kCrowded = 40;

  // Maps the entries from `low` to `high` onto buckets, in order.
  struct alignas(8) Ruler {
    using Number = std::conditional_t<(sizeof(Key) > sizeof(Position)), Key, Position>;

    __device__ Ruler(const Entry& low, const Entry& high, uint32_t buckets) {
      const bool by_key = low.key != high.key;
      base = by_key ? Number{low.key} : Number{low.position};
      const Number span = (by_key ? Number{high.key} : Number{high.position}) - base;
      scale = __fdividef(static_cast<float>(buckets), static_cast<float>(span) + 1);
      if (!by_key) scale = -scale;
    }

    __device__ uint32_t ByKey(const Entry& entry, uint32_t buckets) const {
      return min(__float2uint_rz(static_cast<float>(entry.key - base) * scale), buckets - 1);
    }
    __device__ uint32_t ByKeyOrPosition(const Entry& entry, uint32_t buckets) const {
      const Number distance = (scale < 0 ? Number{entry.position} : Number{entry.key}) - base;
      return min(__float2uint_rz(static_cast<float>(distance) * fabsf(scale)), buckets - 1);
    }

    Number base;
    float scale;  // Negative if it measures positions.
  };

  __device__ bool Holds(int e) const { return HeldIndex(e) < count_; }
  __device__ uint32_t MaxIntervals() const { return capacity_ / kBucketsAnInterval; }
  __device__ void* EntryMemory() const {
    return reinterpret_cast<char*>(tree_.keys) + MaxIntervals() * SharedEntries<Entry>::kBytesEach;
  }
  __device__ uint4* MyExtents() const { return reinterpret_cast<uint4*>(extents_) + 2 * Thread(); }

  __device__ void ClearCounts() const {
    reinterpret_cast<uint4*>(extents_)[Thread()] = {};
    reinterpret_cast<uint4*>(extents_)[Thread() + Threads()] = {};
  }

  // Gives each entry a place in its bucket, and each bucket its start with its end above. Says
  // whether none is crowded.
  __device__ bool Count(uint32_t* tags) const {
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (Holds(e)) tags[e] |= atomicAdd(&extents_[tags[e]], 1) << 16;
    }
    __syncthreads();
    uint4 halves[2] = {MyExtents()[0], MyExtents()[1]};
    uint32_t counts[kEntriesAThread];
    memcpy(counts, halves, sizeof counts);
    uint32_t total = 0;
#pragma unroll
    for (const uint32_t count : counts) total += count;
    uint32_t start = BlockSumBefore(total);
#pragma unroll
    for (uint32_t& count : counts) {
      const uint32_t end = start + count;
      count = start | end << 16;
      start = end;
    }
    memcpy(halves, counts, sizeof counts);
    MyExtents()[0] = halves[0];
    MyExtents()[1] = halves[1];
    return __syncthreads_or(total > kEntriesAThread + kCrowded) == 0;
  }

  __device__ void AssignByPosition(const Entry* mine, uint32_t* tags) const {
    Range<Position> positions;
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (Holds(e)) positions.Add(mine[e].position);
    }
    __syncthreads();
    positions = BlockRange(positions);
    const Ruler ruler(Entry{positions.least, 0}, Entry{positions.greatest, 0}, capacity_);
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) tags[e] = ruler.ByKeyOrPosition(mine[e], capacity_);
  }

  template <class Source>
  __device__ void AssignBySample(const Source& source, const Entry* mine, Range<Key> keys,
                                 uint32_t* tags) {
    tree_.depth = 31 - __clz(static_cast<int>(min(MaxIntervals(), count_)));
    const uint32_t intervals = 1U << tree_.depth;
    SortSample(source, intervals);

    bool keys_repeat = false;
    if (const uint32_t i = Thread(); i < intervals) {
      const Entry low = i == 0 ? Entry{0, keys.least} : tree_[i];
      const Entry high =
          i + 1 == intervals ? Entry{kGreatest<Position>, keys.greatest} : tree_[i + 1];
      rulers_[i] = Ruler(low, high, kBucketsAnInterval);
      keys_repeat = low.key == high.key;
    }
    keys_repeat = __syncthreads_or(keys_repeat) != 0;

    // Warps past the end have nothing to place.
    if (!Holds(0)) return;
    tree_.Locate(mine, keys_repeat, tags);
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      const Ruler ruler = rulers_[tags[e]];
      tags[e] = tags[e] * kBucketsAnInterval + ruler.ByKeyOrPosition(mine[e], kBucketsAnInterval);
    }
  }

  // Four threads count the samples before each one. The least is no splitter.
  template <class Source>
  __device__ void SortSample(const Source& source, uint32_t samples) const {
    const SharedEntries<Entry> drawn(EntryMemory(), MaxIntervals());
    if (const uint32_t i = Thread(); i < samples) {
      const uint32_t begin = i * count_ >> tree_.depth;
      const uint32_t width = ((i + 1) * count_ >> tree_.depth) - begin;
      drawn.Set(i, source[begin + __umulhi(static_cast<uint32_t>(Scramble(i, salt_)), width)]);
    }
    __syncthreads();
    const uint32_t i = threadIdx.x / 4;
    const Entry sample = drawn[min(i, samples - 1)];
    uint32_t rank = 0;
#pragma unroll 4
    for (uint32_t other = threadIdx.x % 4; other < samples; other += 4)
      rank += drawn[other] < sample;
    rank += __shfl_xor_sync(kAllLanes, rank, 1);
    rank += __shfl_xor_sync(kAllLanes, rank, 2);
    if (i < samples && threadIdx.x % 4 == 0 && rank > 0) tree_.Set(rank, sample);
    __syncthreads();
  }

  __device__ uint32_t RankOf(const Entry& entry, uint32_t extent) const {
    uint32_t rank = extent & 0xffff;
    const uint32_t end = extent >> 16;
    // Two at a time. What follows a bucket is greater, so it does no harm to look one too far.
    uint32_t other = rank;
#pragma unroll 1
    do {
      if (entries_[other] < entry) ++rank;
      if (entries_[other + 1] < entry) ++rank;
      other += 2;
    } while (other < end);
    return rank;
  }

  const uint32_t count_;
  const uint32_t capacity_;
  const uint64_t salt_;
  uint32_t* const extents_;
  uint16_t* const bucket_of_;
  Ruler* const rulers_;
  SplitterTree<Entry> tree_;
  const Kept entries_;
};

// Threads for a block that sorts up to `count` entries.
inline int TileThreads(int64_t count) {
  return std::max(static_cast<int>(std::bit_ceil<uint64_t>(count)) / kEntriesAThread, kWarp);
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_TILE_SORT_CUH_
