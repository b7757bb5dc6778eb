// The streaming pass of one-read selection: the best key of each contiguous group of vectors.

#ifndef RIFFLE_ENGINE_CUDA_SELECT_GROUPS_CUH_
#define RIFFLE_ENGINE_CUDA_SELECT_GROUPS_CUH_

#include "engine/cuda/select/paths.h"
#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/items.cuh"

namespace riffle::engine::cuda {

template <class Codec>
__device__ Items<Codec> ItemsOf(const Selection& selection, const Share& share,
                                const Codec& codec) {
  return {codec, static_cast<const typename Codec::Bits*>(selection.keys) + share.begin,
          share.length};
}

// For a vector that the segment may fill only partly, or not at all.
template <class Codec>
__device__ typename Codec::Key BestOfEdge(const Items<Codec>& items, int64_t vector) {
  auto best = kGreatest<typename Codec::Key>;
#pragma unroll 1
  for (uint32_t valid = items.ValidIn(vector); valid != 0; valid &= valid - 1) {
    best = min(best, items.KeyAt(vector * Items<Codec>::kPerVector + __ffs(valid) - 1));
  }
  return best;
}

// keys[j] is the best of vector 32j + lane. Leaves each lane with the best of the group that holds
// vector 32(lane % 4) + lane. Lanes first trade keys so that each has one left to reduce.
template <class Key>
__device__ Key ReduceGroups(const Key* keys, int group_shift) {
  const auto trade = [](Key even, Key odd, int bit) {
    const bool is_odd = (Lane() & bit) != 0;
    return min(is_odd ? odd : even, __shfl_xor_sync(kAllLanes, is_odd ? even : odd, bit));
  };
  Key best = trade(trade(keys[0], keys[1], 1), trade(keys[2], keys[3], 1), 2);
#pragma unroll
  for (int shift = 2; shift < 7; ++shift) {
    if (shift >= group_shift) break;
    best = min(best, __shfl_xor_sync(kAllLanes, best, 1 << shift % 5));
  }
  return best;
}

// The block stores the best key of each group in vectors `begin` to `end`; `begin` is a multiple of
// kWarpStepVectors. Returns the best that this thread saw. With kEvictFirst, the vectors do not
// push other data out of the cache.
template <bool kEvictFirst, class Codec, class Key = typename Codec::Key>
__device__ Key StoreBestOfGroups(const Items<Codec>& items, int64_t begin, int64_t end,
                                 int group_shift, Key* best_keys) {
  constexpr int kLoads = kWarpStepVectors / kWarp;
  constexpr int kPerVector = Items<Codec>::kPerVector;
  const int my_vector = Lane() % 4 * kWarp + Lane() / 4 * 4;
  const bool stores = (my_vector & ((1 << group_shift) - 1)) == 0;
  Key overall = kGreatest<Key>;
#pragma unroll 1
  for (int64_t step = begin + Warp() * kWarpStepVectors; step < end; step += Threads() * kLoads) {
    const auto left = static_cast<int>(std::min<int64_t>(end - step, kWarpStepVectors));
    const uint4* vectors = items.vectors + step + Lane();
    uint4 loaded[kLoads];
#pragma unroll
    for (int j = 0; j < kLoads; ++j) {
      if (j * kWarp < left - Lane())
        loaded[j] = kEvictFirst ? __ldcs(vectors + j * kWarp) : __ldcg(vectors + j * kWarp);
    }
    Key keys[kLoads];
#pragma unroll
    for (int j = 0; j < kLoads; ++j) {
      keys[j] = items.KeyIn(loaded[j], 0);
#pragma unroll
      for (int i = 1; i < kPerVector; ++i) keys[j] = min(keys[j], items.KeyIn(loaded[j], i));
    }
    if (step * kPerVector < items.first || (step + kWarpStepVectors) * kPerVector > items.end) {
      const int64_t last = items.vector_count() - 1;
      const int to_last =
          static_cast<int>(std::min<int64_t>(last - step, kWarpStepVectors)) - Lane();
      const bool has_last = to_last >= 0 && to_last % kWarp == 0;
      const Key last_key = has_last ? BestOfEdge(items, last) : 0;
      if (step + Lane() == 0) keys[0] = BestOfEdge(items, 0);
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if (j * kWarp >= to_last) keys[j] = j * kWarp == to_last ? last_key : kGreatest<Key>;
      }
    }
    Key* step_keys = best_keys + (step >> group_shift);
#pragma unroll
    for (int j = 0; j < kLoads; j += 4) {
      const Key best = ReduceGroups(keys + j, group_shift);
      const int vector = j * kWarp + my_vector;
      if (stores && vector < left) step_keys[vector >> group_shift] = best;
      overall = min(overall, best);
    }
  }
  return overall;
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SELECT_GROUPS_CUH_
