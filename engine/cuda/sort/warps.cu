// A bitonic network in registers, for segments of up to 256: a team of lanes holds eight entries
// each. It takes the same time on any data. Traffic: one read and one write.

#include <bit>

#include "engine/cuda/sort/entries.cuh"

namespace riffle::engine::cuda {
namespace {

constexpr int kEach = kEntriesAThread;

// A key of up to 16 bits above a position of 8, which one instruction compares and picks.
struct SmallEntry {
  uint32_t word;
};

__device__ inline SmallEntry Pick(bool lesser, SmallEntry a, SmallEntry b) {
  return {lesser ? min(a.word, b.word) : max(a.word, b.word)};
}
__device__ inline void Order(SmallEntry& a, SmallEntry& b) {
  const SmallEntry least = Pick(true, a, b);
  b = Pick(false, a, b);
  a = least;
}
__device__ inline SmallEntry Shuffle(SmallEntry entry, int lanes) {
  return {__shfl_xor_sync(kAllLanes, entry.word, lanes)};
}

template <class Entry>
__device__ Entry Pick(bool lesser, Entry a, Entry b) {
  const bool other = (b < a) == lesser;
  return {other ? b.position : a.position, other ? b.key : a.key};
}
template <class Entry>
__device__ void Order(Entry& a, Entry& b) {
  const bool swap = b < a;
  const Entry least{swap ? b.position : a.position, swap ? b.key : a.key};
  b = {swap ? a.position : b.position, swap ? a.key : b.key};
  a = least;
}
template <class Entry>
__device__ Entry Shuffle(Entry entry, int lanes) {
  return {__shfl_xor_sync(kAllLanes, entry.position, lanes),
          __shfl_xor_sync(kAllLanes, entry.key, lanes)};
}

// Leaves ranks 8m to 8m + 7 with member m of each team of `lanes`.
template <class Entry>
__device__ void SortTeam(Entry (&mine)[kEach], int lanes) {
  // Batcher's odd-even merge sort of eight, a pair of digits to a comparison.
  constexpr int kPairs[] = {1, 23, 45, 67, 2,  13, 46, 57, 12, 56,
                            4, 15, 26, 37, 24, 35, 12, 34, 56};
#pragma unroll
  for (const int pair : kPairs) Order(mine[pair / 10], mine[pair % 10]);

#pragma unroll 1
  for (int half = 1; half < lanes; half *= 2) {
    Entry mirrored[kEach];
#pragma unroll
    for (int e = 0; e < kEach; ++e) mirrored[e] = Shuffle(mine[kEach - 1 - e], 2 * half - 1);
#pragma unroll
    for (int e = 0; e < kEach; ++e) mine[e] = Pick((Lane() & half) == 0, mine[e], mirrored[e]);
#pragma unroll 1
    for (int gap = half / 2; gap > 0; gap /= 2) {
#pragma unroll
      for (Entry& entry : mine) entry = Pick((Lane() & gap) == 0, entry, Shuffle(entry, gap));
    }
#pragma unroll
    for (int gap = kEach / 2; gap > 0; gap /= 2) {
#pragma unroll
      for (int e = 0; e < kEach; ++e) {
        if ((e & gap) == 0) Order(mine[e], mine[e + gap]);
      }
    }
  }
}

template <class T>
struct alignas(std::min<size_t>(kEach * sizeof(T), kVectorBytes)) Eight {
  T items[kEach];
};

template <class Encoder>
struct SortInWarp {
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  using Segment = SortSegment<Encoder, uint32_t>;
  using Entry = typename Segment::Entry;
  static constexpr int kMaxThreads = 128;
  static constexpr int kSlots = kEach * (kWarp + 1);  // For a warp, padded against bank conflicts.
  static constexpr int kSharedBytes =
      kMaxThreads / kWarp * kSlots * (sizeof(Key) + sizeof(uint32_t));

  BatchSort job;
  Encoder encode;
  int lane_bits;
  bool aligned;  // Whether the segments are rows that fill whole lanes, with results of up to 32
                 // bits.

  __device__ void operator()() const {
    const Segment segment(job, encode, (int64_t{blockIdx.x} * kMaxThreads + Thread()) >> lane_bits);
    const uint32_t first = (Lane() & ((1 << lane_bits) - 1)) * kEach;
    Entry mine[kEach];
    Load(segment, first, mine);
    Sort(mine);

    const Bits* elements = static_cast<const Bits*>(job.sorting.keys) + segment.begin();
    Eight<Bits> bits{};
    Eight<uint32_t> indices;
#pragma unroll
    for (int e = 0; e < kEach; ++e) {
      // The row has only just been read, so fetching an element is quicker than decoding its key.
      if (job.sorting.values != nullptr && first + e < segment.length())
        bits.items[e] = elements[mine[e].position];
      indices.items[e] =
          mine[e].position + (job.segments.ragged ? static_cast<uint32_t>(segment.begin()) : 0);
    }
    if (!aligned) return StoreThroughShared(segment, bits, indices);
    if (first < segment.length()) StoreAligned(segment.begin() + first, bits, indices);
  }

  // A missing element ties with the worst key at most, and loses by its position.
  __device__ void Load(const Segment& segment, uint32_t first, Entry* mine) const {
    const Bits* elements = static_cast<const Bits*>(job.sorting.keys) + segment.begin();
    if (aligned) {
      const bool real = first < segment.length();
      const Eight<Bits> bits =
          real ? *reinterpret_cast<const Eight<Bits>*>(elements + first) : Eight<Bits>{};
#pragma unroll
      for (int e = 0; e < kEach; ++e)
        mine[e] = {first + e, encode(bits.items[e]) | (real ? 0 : kGreatest<Key>)};
      return;
    }
#pragma unroll
    for (int e = 0; e < kEach; ++e) {
      const uint32_t i = first / kEach + (e << lane_bits);
      const bool real = i < segment.length();
      mine[e] = {i, encode(real ? elements[i] : 0) | (real ? 0 : kGreatest<Key>)};
    }
  }

  // Only positions are right afterwards.
  __device__ void Sort(Entry (&mine)[kEach]) const {
    if constexpr (sizeof(Bits) > 2) {
      SortTeam(mine, 1 << lane_bits);
    } else {
      SmallEntry small[kEach];
#pragma unroll
      for (int e = 0; e < kEach; ++e) small[e] = {mine[e].key << 8 | mine[e].position};
      SortTeam(small, 1 << lane_bits);
#pragma unroll
      for (int e = 0; e < kEach; ++e) mine[e].position = small[e].word & 0xff;
    }
  }

  __device__ void StoreAligned(int64_t at, const Eight<Bits>& bits,
                               const Eight<uint32_t>& indices) const {
    const Sorting& sorting = job.sorting;
    if (sorting.values != nullptr)
      *reinterpret_cast<Eight<Bits>*>(static_cast<Bits*>(sorting.values) + at) = bits;
    if (sorting.indices.data != nullptr) {
      *reinterpret_cast<Eight<uint32_t>*>(static_cast<uint32_t*>(sorting.indices.data) + at) =
          indices;
    }
  }

  // So that neighbouring lanes write neighbouring results.
  __device__ void StoreThroughShared(const Segment& segment, const Eight<Bits>& bits,
                                     const Eight<uint32_t>& indices) const {
    const SharedEntries<Entry> staged(
        SharedMemory<char>() + Warp() * (kSharedBytes / (kMaxThreads / kWarp)), kSlots);
#pragma unroll
    for (int e = 0; e < kEach; ++e)
      staged.Set(Lane() * kEach + Lane() / 4 + e, {indices.items[e], bits.items[e]});
    __syncwarp();
#pragma unroll 2
    for (int e = 0; e < kEach; ++e) {
      const int slot = e * kWarp + Lane();
      const uint32_t rank = slot & ((kEach << lane_bits) - 1);
      const int64_t begin = __shfl_sync(kAllLanes, segment.begin(), slot / kEach);
      if (rank >= __shfl_sync(kAllLanes, segment.length(), slot / kEach)) continue;
      const Entry result = staged[slot + e];
      if (job.sorting.values != nullptr)
        (static_cast<Bits*>(job.sorting.values) + begin)[rank] = result.key;
      job.sorting.indices.Set(begin + rank, result.position);
    }
  }
};

}  // namespace

void SortByWarps(Queue& queue, const BatchSort& job) {
  const auto lane_bits =
      static_cast<int>(std::bit_width<uint64_t>((job.batch.max_length - 1) / kEach));
  // With 64-bit results, a lane's eight would be too far from the next lane's to write directly.
  const bool aligned = !job.segments.ragged && job.segments.length % kEach == 0 &&
                       WidthOf(job.sorting.order.dtype) <= 4 &&
                       (!job.sorting.wants_indices || job.sorting.indices.width == 4);
  WithEncoder(job.sorting.order, [&]<class Encoder>(Encoder encode) {
    using Kernel = SortInWarp<Encoder>;
    Launch(queue,
           {CeilDiv(job.batch.count << lane_bits, Kernel::kMaxThreads), Kernel::kMaxThreads,
            Kernel::kSharedBytes},
           Kernel{job, encode, lane_bits, aligned});
  });
}

}  // namespace riffle::engine::cuda
