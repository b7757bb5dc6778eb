// Sketches keys, tallies them in a table, and looks them up. Each reads its elements once, past the
// cache, which is left to the table.
//
// A block tallies in a small table of its own first, where the keys that it meets earliest get the
// slots. A frequent key is among those, so it costs one atomic a block, however skewed the data.

#include <cuda/atomic>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kLoads = 4;
constexpr int kStep = kThreads * kLoads;

// Reads what other threads of the block may be changing.
template <class T>
__device__ T Peek(T& place) {
  return ::cuda::atomic_ref<T, ::cuda::thread_scope_block>(place).load(
      ::cuda::memory_order_relaxed);
}

// A block's stretch of the elements.
template <class Bits>
struct HashStream {
  HashStream(const Queue& queue, const Hashing& hashing, int64_t longest)
      : keys(hashing.elements, hashing.dtype),
        count(hashing.count),
        salt(hashing.table.salt),
        stretch(std::min(RoundUp(CeilDiv(count, 2 * queue.hardware().multiprocessors), kStep),
                         longest)) {}

  Grid grid(int shared_bytes = 0) const {
    return {CeilDiv(count, stretch), kThreads, shared_bytes};
  }

  // Calls visit(hashes, first, n) with the hashes at first, first + kThreads, ..., n of them real.
  template <class Visitor>
  __device__ void ForEachBatch(Visitor visit) const {
    const int64_t end = min((blockIdx.x + 1) * stretch, count);
#pragma unroll 1
    for (int64_t first = blockIdx.x * stretch + Thread(); first < end; first += kStep) {
      const auto real =
          static_cast<int>(min((end - first + kThreads - 1) / kThreads, int64_t{kLoads}));
      uint64_t hashes[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j)
        hashes[j] = __ldcs(keys.elements + first + (j < real ? j * kThreads : 0));
#pragma unroll
      for (uint64_t& hash : hashes) hash = Scramble(keys.encode(static_cast<Bits>(hash)), salt);
      visit(hashes, first, real);
    }
  }

  KeyReader<Bits> keys;
  int64_t count;
  uint64_t salt;
  int64_t stretch;
};

template <class Bits>
struct SketchKeys {
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kMinBlocks = 4;

  HashStream<Bits> stream;
  uint32_t* least;

  __device__ void operator()() const {
    auto* mine = SharedMemory<uint32_t>();
    for (int i = Thread(); i < Sketch::kSize; i += kThreads) mine[i] = UINT32_MAX;
    __syncthreads();
    stream.ForEachBatch([&](const uint64_t* hashes, int64_t, int) {
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        uint32_t& place = mine[Sketch::IndexOf(hashes[j])];
        if (Sketch::DrawOf(hashes[j]) < Peek(place)) atomicMin(&place, Sketch::DrawOf(hashes[j]));
      }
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
  static constexpr int kOwnSlots = 2048;

  struct OwnTable {
    uint64_t hashes[kOwnSlots];
    uint32_t not_firsts[kOwnSlots];
    uint32_t counts[kOwnSlots];
  };

  HashStream<Bits> stream;
  KeyTable table;

  __device__ void operator()() const {
    OwnTable& own = *SharedMemory<OwnTable>();
    for (int i = Thread(); i < kOwnSlots; i += kThreads)
      own.hashes[i] = own.not_firsts[i] = own.counts[i] = 0;
    __syncthreads();
    stream.ForEachBatch([&](const uint64_t* hashes, int64_t first, int real) {
      const auto not_position = [&](int j) { return ~static_cast<uint32_t>(first + j * kThreads); };
      bool shared[kLoads];
      KeySlot homes[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        shared[j] = j < real && !TallyInOwn(own, hashes[j], not_position(j));
        if (shared[j]) homes[j] = table.slots[table.HomeOf(hashes[j])];
      }
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if (shared[j]) TallyInShared({hashes[j], not_position(j), 1}, homes[j]);
      }
    });
    __syncthreads();
    for (int i = Thread(); i < kOwnSlots; i += kThreads) {
      if (own.counts[i] == 0) continue;
      TallyInShared({own.hashes[i], own.not_firsts[i], own.counts[i]},
                    table.slots[table.HomeOf(own.hashes[i])]);
    }
  }

  // Each hash has two places. The last slot is for the hash 0 alone.
  __device__ static bool TallyInOwn(OwnTable& own, uint64_t hash, uint32_t not_position) {
    const auto claim = [&](uint32_t slot) {
      const uint64_t seen = Peek(own.hashes[slot]);
      if (seen != 0) return seen == hash;
      const uint64_t before = atomicCAS(reinterpret_cast<Counter*>(&own.hashes[slot]), 0, hash);
      return before == 0 || before == hash;
    };
    uint32_t slot = kOwnSlots - 1;
    if (hash != 0) {
      slot = __umulhi(static_cast<uint32_t>(hash), kOwnSlots - 1);
      if (!claim(slot)) {
        slot = __umulhi(static_cast<uint32_t>(hash) << 16, kOwnSlots - 1);
        if (!claim(slot)) return false;
      }
    }
    if (Peek(own.not_firsts[slot]) < not_position) atomicMax(&own.not_firsts[slot], not_position);
    atomicAdd(&own.counts[slot], 1);
    return true;
  }

  // `seen` is what the hash's home slot held, some time ago.
  __device__ void TallyInShared(KeySlot tally, KeySlot seen) const {
    KeySlot* slot = &table.slots[table.HomeOf(tally.hash)];
    if (seen.hash != tally.hash) {
      slot = table.Claim(tally.hash);
      if (slot == nullptr) return;
      seen.not_first = slot->not_first;
    }
    if (seen.not_first < tally.not_first) atomicMax(&slot->not_first, tally.not_first);
    atomicAdd(&slot->count, tally.count);
  }
};

template <class Bits>
struct FindKeys {
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kMinBlocks = 3;

  HashStream<Bits> stream;
  KeyTable table;
  int64_t missing;
  IndexWriter found;

  __device__ void operator()() const {
    stream.ForEachBatch([&](const uint64_t* hashes, int64_t first, int real) {
      KeySlot homes[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) homes[j] = table.slots[table.HomeOf(hashes[j])];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if (j >= real) break;
        const bool at_home = homes[j].hash == hashes[j] && homes[j].not_first != 0;
        const int64_t index =
            at_home ? uint32_t{~homes[j].not_first} : table.Find(hashes[j], missing);
        if (found.width == 4) {
          __stcs(static_cast<int32_t*>(found.data) + first + j * kThreads,
                 static_cast<int32_t>(index));
        } else {
          __stcs(static_cast<int64_t*>(found.data) + first + j * kThreads, index);
        }
      }
    });
  }
};

}  // namespace

absl::StatusOr<int64_t> EstimateDistinct(Queue& queue, const Hashing& hashing) {
  ASSIGN_OR_RETURN(const Buffer least, queue.workspace().AllocateArray<Sketch>(1));
  if (queue.dry()) return hashing.count;
  queue.Fill(least->data(), 0xff, sizeof(Sketch));
  WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
    const HashStream<Bits> stream(queue, hashing, 1 << 15);
    Launch(queue, stream.grid(sizeof(Sketch)), SketchKeys<Bits>{stream, least->data<uint32_t>()});
  });
  Sketch sketch;
  RETURN_IF_ERROR(queue.Read(least->data(), &sketch, sizeof sketch));
  return sketch.Estimate();
}

absl::Status Tally(Queue& queue, const Hashing& hashing) {
  queue.Fill(hashing.table.slots, 0, (hashing.table.capacity + 1) * int64_t{sizeof(KeySlot)});
  if (hashing.count == 0) return queue.status();
  WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
    const HashStream<Bits> stream(queue, hashing, 1 << 15);
    Launch(queue, stream.grid(sizeof(typename TallyKeys<Bits>::OwnTable)),
           TallyKeys<Bits>{stream, hashing.table});
  });
  return queue.status();
}

absl::Status Find(Queue& queue, const Hashing& hashing, int64_t missing, IndexWriter found) {
  WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
    const HashStream<Bits> stream(queue, hashing, 4 * kStep);
    Launch(queue, stream.grid(), FindKeys<Bits>{stream, hashing.table, missing, found});
  });
  return queue.status();
}

}  // namespace riffle::engine::cuda
