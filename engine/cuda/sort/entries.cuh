// An entry is a key and a position. A segment's entries all differ, and their order is that of a
// stable sort, so no step of the sort has to keep any order itself.

#ifndef RIFFLE_ENGINE_CUDA_SORT_ENTRIES_CUH_
#define RIFFLE_ENGINE_CUDA_SORT_ENTRIES_CUH_

#include "engine/cuda/launch.cuh"
#include "engine/cuda/sort/paths.h"
#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/codec.cuh"

namespace riffle::engine::cuda {

template <class KeyType, class PositionType>
struct alignas(std::min<size_t>(2 * sizeof(KeyType), 8)) SortEntry {
  using Key = KeyType;
  using Position = PositionType;
  static constexpr bool kIsOneWord = sizeof(Key) + sizeof(Position) == 8;

  Position position;
  Key key;

  __device__ bool operator<(const SortEntry& other) const {
    if constexpr (kIsOneWord) {
      return (uint64_t{key} << 32 | position) < (uint64_t{other.key} << 32 | other.position);
    } else {
      return (key < other.key) | ((key == other.key) & (position < other.position));
    }
  }
};

// Entries in shared memory, with no padding between them. Unless their positions are kept, an
// entry's is where it lies.
template <class Entry, bool kKeepsPositions = true>
class SharedEntries {
 public:
  using Key = typename Entry::Key;
  using Position = typename Entry::Position;
  static constexpr int kBytesEach = sizeof(Key) + (kKeepsPositions ? sizeof(Position) : 0);

  // `capacity` is even.
  __device__ SharedEntries(void* memory, uint32_t capacity)
      : keys_(static_cast<Key*>(memory)),
        positions_(reinterpret_cast<Position*>(keys_ + capacity)) {}

  __device__ Entry operator[](uint32_t i) const {
    if constexpr (kAsWords) {
      return reinterpret_cast<const Entry*>(keys_)[i];
    } else {
      return {kKeepsPositions ? positions_[i] : i, keys_[i]};
    }
  }

  __device__ void Set(uint32_t i, const Entry& entry) const {
    if constexpr (kAsWords) {
      reinterpret_cast<Entry*>(keys_)[i] = entry;
    } else {
      keys_[i] = entry.key;
      if (kKeepsPositions) positions_[i] = entry.position;
    }
  }

 private:
  static constexpr bool kAsWords = Entry::kIsOneWord && kKeepsPositions;

  Key* keys_;
  Position* positions_;
};

// Which of its block's entries a thread holds. A warp has a contiguous run, its lanes side by side.
__device__ inline uint32_t HeldIndex(int e) {
  return (Warp() * kEntriesAThread + e) * kWarp + Lane();
}

// The same pointer, which the compiler then keeps rather than working it out again at every use.
template <class T>
__device__ T* Opaque(T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// Reads one segment of a batch.
template <class Encoder, class PositionType, bool kMayStorePositions = true>
class SortSegment {
 public:
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  using Position = PositionType;
  using Entry = SortEntry<Key, Position>;

  // Past the batch's end, the segment is empty.
  __device__ SortSegment(const BatchSort& job, const Encoder& encode, int64_t i)
      : job_(job), encode_(encode) {
    if (i >= job.batch.count) return;
    const int64_t segment = job.batch.SegmentAt(i);
    begin_ = job.segments.BeginOf(segment);
    length_ = static_cast<Position>(job.segments.LengthOf(segment));
  }

  __device__ int64_t begin() const { return begin_; }
  __device__ Position length() const { return length_; }

  __device__ Entry operator[](Position i) const {
    return {stores_positions() ? stored_positions()[i] : FirstPosition() + i, encode_(bits()[i])};
  }

  __device__ void Prefetch() const {
    PrefetchBytes(bits(), length_ * sizeof(Bits));
    if (stores_positions()) PrefetchBytes(stored_positions(), length_ * sizeof(Position));
  }

  // Eight elements from `first`, a warp apart; zeros past the end, unless `kWhole` says there is
  // none.
  template <bool kWhole>
  __device__ void Load(Position first, bool with_positions, Bits* loaded,
                       Position* positions) const {
    const int left =
        first < length_ ? static_cast<int>(std::min<Position>(length_ - first, INT32_MAX)) : 0;
    const auto load = [&](const auto* from, auto* to) {
      from = Opaque(from + first);
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e) {
        to[e] = kWhole || e * kWarp < left ? from[e * kWarp] : 0;
      }
    };
    load(bits(), loaded);
    if (!with_positions) return;
    if (stores_positions()) return load(stored_positions(), positions);
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) positions[e] = FirstPosition() + first + e * kWarp;
  }

 private:
  __device__ const Bits* bits() const { return static_cast<const Bits*>(job_.from.bits) + begin_; }
  __device__ bool stores_positions() const {
    return kMayStorePositions && job_.from.positions.data != nullptr;
  }
  __device__ const Position* stored_positions() const {
    return static_cast<const Position*>(job_.from.positions.data) + begin_;
  }
  // Unless positions are stored, an element's position is where it lies.
  __device__ Position FirstPosition() const {
    return job_.segments.ragged ? static_cast<Position>(begin_) : 0;
  }

  const BatchSort& job_;
  const Encoder& encode_;
  int64_t begin_ = 0;
  Position length_ = 0;
};

// Calls visit(encoder, Position()).
template <class Visitor>
decltype(auto) WithSortTypes(const BatchSort& job, Visitor&& visit) {
  const KeyOrder order = job.sorting.order;
  if (!job.wide_positions)
    return WithEncoder(order, [&](auto encode) { return visit(encode, uint32_t{}); });
  return WithUnsigned(WidthOf(order.dtype),
                      [&]<class Bits>(Bits) { return visit(KeyEncoder<Bits>(order), uint64_t{}); });
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_ENTRIES_CUH_
