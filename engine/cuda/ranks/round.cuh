// One round of Floyd and Rivest's selection on bare keys, for several ranks at once.
//
// A sample of each list gives a bracket for each of its hunts. One read counts the keys below each
// bracket and keeps those inside, which are that hunt's list in the next round. An end that the
// sample shows to be tied is counted rather than kept, so no data makes a bracket large.
//
// Traffic: the lists once, and the kept keys.

#ifndef RIFFLE_ENGINE_CUDA_RANKS_ROUND_CUH_
#define RIFFLE_ENGINE_CUDA_RANKS_ROUND_CUH_

#include "engine/cuda/ranks/block_ranker.cuh"
#include "engine/cuda/words/codec.cuh"
#include "engine/numeric/ranking.h"
#include "engine/numeric/sampling.h"

namespace riffle::engine::cuda {

inline constexpr int kMostHuntsEach = 8;

// The search for one quantile of one segment.
template <class Key>
struct Hunt {
  KeyBracket<Key, Counter> bracket;
  bool low_is_tied;
  bool high_is_tied;
  Counter tops;    // In the list. Only a list's first hunt counts them.
  int64_t length;  // Of what was kept, or 0 if no quarry is there.
  Quarry<Key> quarries[2];
};

// A feed has `hunts_each` hunts for each list, and gives `ListAt(list)`, `ShareOf(hunt)` for how
// far through the order its ranks lie, and `skips_tops()` for whether that leaves out the top key.
template <class KeyType>
struct KeptKeys {
  using Key = KeyType;
  using Encoder = IdentityEncoder<Key>;
  // NOLINTNEXTLINE(readability-identifier-naming): in other feeds it varies.
  static constexpr int hunts_each = 1;

  Hunt<Key>* hunts;
  Key* keys;
  int64_t capacity;  // For each hunt.

  __device__ static bool skips_tops() { return false; }
  __device__ KeyList<Encoder> ListAt(int64_t i) const {
    return {{}, keys + i * capacity, hunts[i].length};
  }
  __device__ float ShareOf(int64_t i) const {
    const auto& [lower, upper] = hunts[i].quarries;
    const int64_t rank = lower.state == Quarry<Key>::kInList ? lower.rank : upper.rank;
    return static_cast<float>(rank) / static_cast<float>(hunts[i].length);
  }
};

template <class Feed, class Key = typename Feed::Encoder::Key>
struct DrawKeys {
  Feed feed;
  Sampling sampling;
  Key* sample;

  __device__ void operator()(int64_t i) const {
    const int64_t number = Divide(i, sampling.samples);
    const auto list = feed.ListAt(number);
    if (list.length == 0) return;
    const Key key = list[sampling.PositionOf(number, i - number * sampling.samples, list.length)];
    sample[i] = key == list.kTop ? kGreatest<Key> : key;
  }
};

// A block for each end of each bracket.
template <class Feed, class Key = typename Feed::Encoder::Key>
struct ChooseEnd {
  using Held = HeldKeys<IdentityEncoder<Key>>;
  static constexpr int kMaxThreads = 1024;

  Feed feed;
  Sampling sampling;
  const Key* sample;
  Hunt<Key>* hunts;

  __device__ void operator()() const {
    constexpr Key kTop = KeyList<typename Feed::Encoder>::kTop;
    const bool upper = blockIdx.x % 2 == 1;
    const uint32_t list = blockIdx.x / 2 / feed.hunts_each;
    if (feed.ListAt(list).length == 0) return;
    const Held held({{}, sample + int64_t{list} * sampling.samples, sampling.samples},
                    Warp() * Held::kStretch);
    const BlockRanker ranker(held, static_cast<uint32_t>(sampling.samples));
    const int drawn = feed.skips_tops() ? static_cast<int>(ranker.below_top()) : sampling.samples;
    const int rank = sampling.EndRank(feed.ShareOf(blockIdx.x / 2), drawn, upper);
    const Key key = rank < 0 ? 0 : std::min(ranker.At(rank), kTop);
    uint32_t copies = 0;
    held.ForEach([&](Key other) { copies += other == key ? 1 : 0; });
    __syncthreads();
    const bool tied = BlockSum(copies) > 1 || key == kTop;
    if (Thread() > 0) return;
    Hunt<Key>& hunt = hunts[blockIdx.x / 2];
    (upper ? hunt.bracket.high : hunt.bracket.low) = key;
    (upper ? hunt.high_is_tied : hunt.low_is_tied) = tied;
    if (upper)
      hunt.bracket.below = hunt.bracket.at_low = hunt.bracket.kept = hunt.bracket.at_high =
          hunt.tops = 0;
  }
};

// Warps work alone until the end. Lane h has hunt h's bracket and counts, and each hunt has a
// buffer in shared memory, so that a warp seldom needs an atomic.
template <class Feed, class Key = typename Feed::Encoder::Key>
struct KeepBetween {
  using Held = HeldKeys<typename Feed::Encoder>;
  static constexpr int kMaxThreads = 256;
  static constexpr int kWarps = kMaxThreads / kWarp;

  Feed feed;
  uint32_t blocks_each;  // For each list.
  int stretches_each;    // For each warp.
  int buffer_length;
  KeptKeys<Key> kept;

  __device__ void operator()() const {
    const uint32_t number = blockIdx.x / blocks_each;
    const auto list = feed.ListAt(number);
    constexpr int kStep = kWarps * Held::kStretch;
    int64_t begin =
        int64_t{blockIdx.x % blocks_each} * stretches_each * kStep + Warp() * Held::kStretch;
    if (begin - Warp() * Held::kStretch >= list.length) return;
    __shared__ KeyBracket<Key, uint32_t> totals[kMostHuntsEach];
    if (Thread() < kMostHuntsEach) totals[Thread()] = {};
    const int64_t first_hunt = int64_t{number} * feed.hunts_each;
    Hunt<Key>& hunt = kept.hunts[first_hunt + min(Lane(), feed.hunts_each - 1)];
    KeyBracket<Key, uint32_t> mine{hunt.bracket.low, hunt.bracket.high};
    const uint32_t tied_lows = __ballot_sync(kAllLanes, hunt.low_is_tied);
    const uint32_t tied_highs = __ballot_sync(kAllLanes, hunt.high_is_tied);
    uint32_t tops = 0;

#pragma unroll 1
    for (int s = 0; s < stretches_each && begin < list.length; ++s, begin += kStep) {
      const Held held(list, begin);
      if (feed.skips_tops()) {
        tops += __popc(held.AtLeast(Held::kTop));
        if (Lane() == 0) tops -= max(begin + Held::kStretch - list.length, int64_t{0});
      }
#pragma unroll 1
      for (int h = 0; h < feed.hunts_each; ++h) {
        const Key low = __shfl_sync(kAllLanes, mine.low, h);
        const Key high = __shfl_sync(kAllLanes, mine.high, h);
        const auto count = [&](uint32_t mask, uint32_t& total) {
          const uint32_t sum = WarpSum(static_cast<uint32_t>(__popc(mask)));
          if (Lane() == h) total += sum;
        };
        uint32_t inside = held.AtLeast(low);
        count(Held::kAll & ~inside, mine.below);
        inside &= ~held.Above(high);
        if ((tied_lows >> h & 1) != 0) {
          const uint32_t at_low = inside & ~held.Above(low);
          count(at_low, mine.at_low);
          inside &= ~at_low;
        }
        if ((tied_highs >> h & 1) != 0) {
          const uint32_t at_high = inside & held.AtLeast(high);
          count(at_high, mine.at_high);
          inside &= ~at_high;
        }
        Keep(held, inside, first_hunt, h, mine.kept);
      }
    }

    Finish(mine, WarpSum(tops), totals, first_hunt);
  }

 private:
  // Atomics on one address take over a nanosecond each, so the block makes them together.
  __device__ void Finish(const KeyBracket<Key, uint32_t>& mine, uint32_t tops,
                         KeyBracket<Key, uint32_t>* totals, int64_t first_hunt) const {
    __shared__ Key* starts[kMostHuntsEach];
    const bool has_hunt = Lane() < feed.hunts_each;
    uint32_t offset = 0;
    if (tops > 0 && Lane() == 0) atomicAdd(&kept.hunts[first_hunt].tops, tops);
    __syncthreads();
    if (has_hunt) {
      atomicAdd(&totals[Lane()].below, mine.below);
      atomicAdd(&totals[Lane()].at_low, mine.at_low);
      atomicAdd(&totals[Lane()].at_high, mine.at_high);
      offset = atomicAdd(&totals[Lane()].kept, mine.kept);
    }
    __syncthreads();
    if (has_hunt && Warp() == 0) {
      const KeyBracket<Key, uint32_t>& total = totals[Lane()];
      auto& bracket = kept.hunts[first_hunt + Lane()].bracket;
      if (total.below > 0) atomicAdd(&bracket.below, total.below);
      if (total.at_low > 0) atomicAdd(&bracket.at_low, total.at_low);
      if (total.at_high > 0) atomicAdd(&bracket.at_high, total.at_high);
      starts[Lane()] = total.kept > 0 ? Reserve(first_hunt + Lane(), total.kept) : nullptr;
    }
    __syncthreads();
    for (int h = 0; h < feed.hunts_each; ++h) {
      if (starts[h] != nullptr)
        Empty(h, __shfl_sync(kAllLanes, mine.kept, h),
              starts[h] + __shfl_sync(kAllLanes, offset, h));
    }
  }

  __device__ Key* BufferOf(int h) const {
    return SharedMemory<Key>() + (Warp() * feed.hunts_each + h) * buffer_length;
  }

  // Null if the hunt has too many, which `KeyBracket::Follow` will see.
  __device__ Key* Reserve(int64_t hunt, uint32_t count) const {
    const Counter start = atomicAdd(&kept.hunts[hunt].bracket.kept, count);
    return start + count <= kept.capacity ? kept.keys + hunt * kept.capacity + start : nullptr;
  }

  __device__ Key* ReserveForWarp(int64_t hunt, uint32_t count) const {
    const Key* to = Lane() == 0 ? Reserve(hunt, count) : nullptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): only integers can be shuffled.
    return reinterpret_cast<Key*>(__shfl_sync(kAllLanes, reinterpret_cast<uint64_t>(to), 0));
  }

  __device__ void Empty(int h, uint32_t buffered, Key* to) const {
    __syncwarp();
#pragma unroll 1
    for (uint32_t i = Lane(); i < buffered; i += kWarp) to[i] = BufferOf(h)[i];
    __syncwarp();
  }

  __device__ void Keep(const Held& held, uint32_t inside, int64_t first_hunt, int h,
                       uint32_t& my_buffered) const {
    const uint32_t mine = __popc(inside);
    const uint32_t running = WarpRunningSum(mine);
    const uint32_t total = __shfl_sync(kAllLanes, running, kWarp - 1);
    if (total == 0) return;
    if (total > buffer_length) {
      if (Key* to = ReserveForWarp(first_hunt + h, total)) held.StoreTogether(inside, to);
      return;
    }
    uint32_t buffered = __shfl_sync(kAllLanes, my_buffered, h);
    if (buffered + total > buffer_length) {
      if (Key* to = ReserveForWarp(first_hunt + h, buffered)) Empty(h, buffered, to);
      __syncwarp();
      buffered = 0;
    }
    held.Store(inside, BufferOf(h) + buffered + running - mine);
    if (Lane() == h) my_buffered = buffered + total;
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_RANKS_ROUND_CUH_
