// Sketches keys, and tallies them in a table. Each reads its elements once, past the cache, which
// is left to the table.
//
// A block gathers the counts of some slots in shared memory: those that it meets first. A frequent
// key's is among them, so it costs one atomic a block, however skewed the data.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int64_t kLongestStretch = 1 << 15;

// Reads what other threads of the block may be changing.
__device__ uint32_t PeekShared(const uint32_t& place) {
  return *static_cast<const volatile uint32_t*>(&place);
}

// A block's stretch of the elements.
template <class Bits, int kLoads>
struct HashStream {
  static constexpr int kStep = kThreads * kLoads;

  HashStream(const Queue& queue, const Hashing& hashing)
      : keys(hashing.elements, hashing.dtype),
        count(hashing.count),
        salt(hashing.table.salt),
        stretch(std::min(RoundUp(CeilDiv(count, 2 * queue.hardware().multiprocessors), kStep),
                         kLongestStretch)) {}

  Grid grid(int shared_bytes) const { return {CeilDiv(count, stretch), kThreads, shared_bytes}; }

  // Calls visit(hashes, first, real) with the hashes at first, first + kThreads and so on, and a
  // bit for each that is not past the end; until it returns false. A warp's lanes stay together.
  template <class Visitor>
  __device__ void ForEachBatch(Visitor visit) const {
    const uint32_t end = min((blockIdx.x + 1) * stretch, count);
#pragma unroll 1
    for (uint32_t first = blockIdx.x * stretch + Thread(); first - Lane() < end; first += kStep) {
      uint32_t real = 0;
      uint64_t hashes[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        real |= (first + j * kThreads < end ? 1 : 0) << j;
        hashes[j] = ReadOnce(keys.elements + min(first + j * kThreads, end - 1));
      }
#pragma unroll
      for (uint64_t& hash : hashes) hash = Scramble(keys.encode(static_cast<Bits>(hash)), salt);
      if (!visit(hashes, first, real)) return;
      __syncwarp();
    }
  }

  KeyReader<Bits> keys;
  uint32_t count;
  uint64_t salt;
  uint32_t stretch;
};

template <class Bits>
struct SketchKeys {
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kMinBlocks = 4;
  static constexpr int kLoads = 4;

  HashStream<Bits, kLoads> stream;
  uint32_t* least;

  __device__ void operator()() const {
    auto* mine = SharedMemory<uint32_t>();
    for (int i = Thread(); i < Sketch::kSize; i += kThreads) mine[i] = UINT32_MAX;
    __syncthreads();
    stream.ForEachBatch([&](const uint64_t* hashes, uint32_t, uint32_t) {
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        uint32_t& place = mine[Sketch::IndexOf(hashes[j])];
        if (Sketch::DrawOf(hashes[j]) < PeekShared(place))
          atomicMin(&place, Sketch::DrawOf(hashes[j]));
      }
      return true;
    });
    __syncthreads();
    for (int i = Thread(); i < Sketch::kSize; i += kThreads) {
      if (mine[i] < __ldcg(&least[i])) atomicMin(&least[i], mine[i]);
    }
  }
};

template <class Bits>
struct TallyKeys {
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kMinBlocks = 3;
  static constexpr int kLoads = 2;
  static constexpr int kLines = 4096;
  static constexpr uint32_t kFree = UINT32_MAX;

  // A slot can have only the line that its number ends in.
  struct Lines {
    uint32_t slots[kLines];
    uint32_t counts[kLines];
    uint32_t not_positions[kLines];
  };

  HashStream<Bits, kLoads> stream;
  Hashing job;

  __device__ void operator()() const {
    const KeyTable& table = job.table;
    if (__syncthreads_or(Thread() == 0 && __ldcg(table.overflowed) != 0) != 0) return;
    Lines& lines = *SharedMemory<Lines>();
    for (int i = Thread(); i < kLines; i += kThreads) {
      lines.slots[i] = kFree;
      lines.counts[i] = 0;
      if (job.first_positions) lines.not_positions[i] = 0;
    }
    __syncthreads();
    stream.ForEachBatch([&](const uint64_t* hashes, uint32_t first, uint32_t real) {
      uint32_t slots[kLoads];
      if (!FindSlots(hashes, first, real, slots)) {
        if (Lane() == 0) *table.overflowed = 1;
        return false;
      }
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if ((real >> j & 1) == 0) continue;
        if (job.slots != nullptr) __stcs(job.slots + first + j * kThreads, slots[j]);
        Add(lines, slots[j], ~(first + j * kThreads));
      }
      return true;
    });
    __syncthreads();
    for (int i = Thread(); i < kLines; i += kThreads) {
      if (lines.counts[i] > 0)
        AddToTable(lines.slots[i], lines.counts[i],
                   job.first_positions ? lines.not_positions[i] : 0);
    }
  }

  // Says whether the whole warp's keys found slots. Their searches step together, a bucket at a
  // time, so that their waits overlap.
  __device__ bool FindSlots(const uint64_t* hashes, uint32_t first, uint32_t pending,
                            uint32_t* slots) const {
    constexpr int kBucket = KeyTable::kBucket;
    struct alignas(uint4) Bucket {
      uint64_t hashes[kBucket];
    };
    const KeyTable& table = job.table;
#pragma unroll
    for (int j = 0; j < kLoads; ++j) slots[j] = table.HomeOf(hashes[j]);
    uint32_t absent = 0;
    for (uint32_t left = table.most_probes / kBucket; __any_sync(kAllLanes, pending); --left) {
      if (left == 0) return false;
      Bucket seen[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if ((pending >> j & 1) != 0)
          seen[j] = *reinterpret_cast<const Bucket*>(table.hashes + slots[j]);
      }
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if ((pending >> j & 1) == 0) continue;
        int place = -1;
        bool has_room = false;
#pragma unroll
        for (int i = 0; i < kBucket; ++i) {
          if (seen[j].hashes[i] == hashes[j]) place = i;
          has_room |= seen[j].hashes[i] == 0;
        }
        if (place >= 0 && hashes[j] != 0) {
          slots[j] += place;
        } else if (has_room) {
          absent |= 1 << j;
        } else {
          slots[j] = table.After(slots[j] + kBucket - 1);
          continue;
        }
        pending ^= 1 << j;
      }
    }
    if (!__any_sync(kAllLanes, absent)) return true;
    bool fits = Lane() > 0 || __ldcg(table.overflowed) == 0;
#pragma unroll
    for (int j = 0; j < kLoads; ++j) {
      if ((absent >> j & 1) != 0)
        fits = fits && table.Claim(slots[j], hashes[j], first + j * kThreads);
    }
    return __all_sync(kAllLanes, fits);
  }

  __device__ void Add(Lines& lines, uint32_t slot, uint32_t not_position) const {
    const uint32_t line = slot % kLines;
    uint32_t owner = PeekShared(lines.slots[line]);
    if (owner == kFree) owner = atomicCAS(&lines.slots[line], kFree, slot);
    if (owner != slot && owner != kFree) return AddToTable(slot, 1, not_position);
    atomicAdd(&lines.counts[line], 1);
    if (job.first_positions && PeekShared(lines.not_positions[line]) < not_position)
      atomicMax(&lines.not_positions[line], not_position);
  }

  __device__ void AddToTable(uint32_t slot, uint32_t count, uint32_t not_position) const {
    const KeyTable& table = job.table;
    if (table.counts != nullptr) atomicAdd(&table.counts[slot], count);
    if (job.first_positions) Raise(table.not_positions[slot], not_position);
  }
};

}  // namespace

absl::StatusOr<int64_t> EstimateDistinct(Queue& queue, const Hashing& hashing) {
  ASSIGN_OR_RETURN(const Buffer least, queue.workspace().AllocateArray<Sketch>(1));
  if (queue.dry()) return hashing.count;
  queue.Fill(least->data(), 0xff, sizeof(Sketch));
  WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
    const SketchKeys<Bits> kernel{{queue, hashing}, least->data<uint32_t>()};
    Launch(queue, kernel.stream.grid(sizeof(Sketch)), kernel);
  });
  static_assert(sizeof(Sketch) <= TimedStream::kMailboxBytes);
  Sketch sketch;
  RETURN_IF_ERROR(queue.Read(least->data(), &sketch, sizeof sketch));
  return sketch.Estimate();
}

absl::Status Tally(Queue& queue, const Hashing& hashing) {
  WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
    const TallyKeys<Bits> kernel{{queue, hashing}, hashing};
    const int arrays = hashing.first_positions ? 3 : 2;
    Launch(queue, kernel.stream.grid(arrays * kernel.kLines * sizeof(uint32_t)), kernel);
  });
  return queue.status();
}

}  // namespace riffle::engine::cuda
