// Finds the keys of given ranks among those that a block's threads visit.
//
// Each round counts a window of keys in eight bins a thread, keeps the bin that holds the rank, and
// shrinks it to the keys that are really there. It ends when the rank is the window's first, or the
// window is one key. Two rounds are usual, and ties only make it fewer.

#ifndef RIFFLE_ENGINE_CUDA_RANKS_BLOCK_RANKER_CUH_
#define RIFFLE_ENGINE_CUDA_RANKS_BLOCK_RANKER_CUH_

#include "engine/cuda/launch.cuh"
#include "engine/cuda/ranks/held_keys.cuh"

namespace riffle::engine::cuda {

inline constexpr int kBinsAThread = 8;

// A ranker's bins are the block's dynamic shared memory.
template <class Count = uint32_t>
Grid RankerGrid(int64_t blocks, int threads) {
  return {blocks, threads, threads * kBinsAThread * static_cast<int>(sizeof(Count))};
}

// The fewest threads that hold so many keys.
template <class Key>
int ThreadsToHold(int64_t length) {
  return static_cast<int>(CeilDiv(length, kKeysALane<Key> * kWarp)) * kWarp;
}

// Every thread makes every call, and gets the same answers.
template <class Source, class Count = uint32_t>
class BlockRanker {
 public:
  using Key = typename Source::Key;
  static constexpr Key kTop = Source::kTop;

  struct Successor {
    Key key;      // At the next rank, if there is one.
    Count up_to;  // How many keys are no greater than the given one.
  };

  __device__ BlockRanker(const Source& source, Count length) : source_(source), below_top_(length) {
    for (int j = 0; j < kBinsAThread; ++j) SharedMemory<Count>()[j * Threads() + Thread()] = 0;
    source.ForEach([&](Key key) { whole_.Add(key); });
    whole_ = BlockRange(whole_);
    if (whole_.greatest < kTop) return;
    below_top_ = After(kTop - 1, 0).up_to;
    whole_ = Shrink({0, kTop - 1});
  }

  __device__ Count below_top() const { return below_top_; }

  __device__ Key At(Count rank) const {
    if (rank >= below_top_) return kTop;
    Range<Key> window = whole_;
    while (rank > 0 && window.least < window.greatest) window = Shrink(NarrowToBin(window, rank));
    return window.least;
  }

  // For the key that `At` gave for this rank.
  __device__ Successor After(Key key, Count rank) const {
    Count up_to = 0;
    Key gap = kGreatest<Key>;
    // Lesser keys wrap round to large gaps.
    source_.ForEach([&](Key other) {
      up_to += other <= key ? 1 : 0;
      gap = std::min<Key>(gap, other + ~key);
    });
    up_to = BlockSum(up_to);
    gap = BlockRange<Key>({gap, gap}).least;
    __syncthreads();
    return {rank + 1 < up_to ? key : key + 1 + gap, up_to};
  }

 private:
  // Makes the rank count from the start of the bin.
  __device__ Range<Key> NarrowToBin(Range<Key> window, Count& rank) const {
    __shared__ Count chosen[2];
    auto* bins = SharedMemory<Count>();
    const Key span = window.greatest - window.least;
    const int shift = max(BitWidth(span) - (31 - __clz(Threads() * kBinsAThread)), 0);
    source_.ForEach([&](Key key) {
      const Key distance = key - window.least;
      if (distance <= span) atomicAdd(&bins[static_cast<uint32_t>(distance >> shift)], 1);
    });
    __syncthreads();
    struct alignas(16) Bins {
      Count counts[kBinsAThread];
    };
    const Bins mine = SharedMemory<Bins>()[Thread()];
    SharedMemory<Bins>()[Thread()] = {};
    Count total = 0;
    for (const Count count : mine.counts) total += count;
    Count within = rank - BlockSumBefore(total);
#pragma unroll
    for (int j = 0; j < kBinsAThread; ++j) {
      if (within < mine.counts[j]) {
        chosen[0] = Thread() * kBinsAThread + j;
        chosen[1] = within;
      }
      within -= mine.counts[j];
    }
    __syncthreads();
    rank = chosen[1];
    const Key least = window.least + (static_cast<Key>(chosen[0]) << shift);
    return {least, least + std::min<Key>(window.greatest - least, (Key{1} << shift) - 1)};
  }

  // To the keys in it, of which there must be one.
  __device__ Range<Key> Shrink(Range<Key> window) const {
    Range<Key> gaps;
    source_.ForEach([&](Key key) {
      gaps.least = std::min<Key>(gaps.least, key - window.least);
      gaps.greatest = std::max<Key>(gaps.greatest, key + ~window.greatest);
    });
    gaps = BlockRange(gaps);
    return {window.least + gaps.least, gaps.greatest - ~window.greatest};
  }

  const Source& source_;
  Count below_top_;
  Range<Key> whole_;
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_RANKS_BLOCK_RANKER_CUH_
