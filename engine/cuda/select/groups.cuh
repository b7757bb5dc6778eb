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

// For a vector that the segment may fill only partly.
template <class Codec>
__device__ typename Codec::Key BestOfEdge(const Items<Codec>& items,
                                          typename Codec::Position vector) {
  const uint4 loaded = items.vectors[vector];
  const uint32_t valid = items.ValidIn(vector);
  auto best = kGreatest<typename Codec::Key>;
#pragma unroll
  for (int i = 0; i < Items<Codec>::kPerVector; ++i) {
    if ((valid >> i & 1) != 0) best = min(best, items.KeyIn(loaded, i));
  }
  return best;
}

inline constexpr int kStepLoads = kWarpStepVectors / kWarp;

// keys[j] becomes the best key of vector step + 32j + lane. With `evict_first`, the vectors do not
// push other data out of the cache.
template <class Codec>
__device__ void LoadStep(const Items<Codec>& items, typename Codec::Position step, bool evict_first,
                         typename Codec::Key* keys) {
  constexpr int kPerVector = Items<Codec>::kPerVector;
  const uint4* vectors = items.vectors + step + Lane();
  uint4 loaded[kStepLoads];
  const bool whole = step + kWarpStepVectors <= items.end / kPerVector;
  const int to_last = static_cast<int>(items.vector_count() - 1 - step) - Lane();
  if (!whole) {
#pragma unroll
    for (int j = 0; j < kStepLoads; ++j) {
      loaded[j] = j * kWarp < to_last ? __ldcg(vectors + j * kWarp) : uint4{};
    }
  } else if (evict_first) {
#pragma unroll
    for (int j = 0; j < kStepLoads; ++j) loaded[j] = __ldcs(vectors + j * kWarp);
  } else {
#pragma unroll
    for (int j = 0; j < kStepLoads; ++j) loaded[j] = __ldcg(vectors + j * kWarp);
  }
#pragma unroll
  for (int j = 0; j < kStepLoads; ++j) keys[j] = items.BestIn(loaded[j]);

  if (!whole) {
    const auto last_key = BestOfEdge(items, items.vector_count() - 1);
#pragma unroll
    for (int j = 0; j < kStepLoads; ++j) {
      if (j * kWarp >= to_last)
        keys[j] = j * kWarp == to_last ? last_key : kGreatest<typename Codec::Key>;
    }
  }
  if (items.first > 0 && step + Lane() == 0) keys[0] = BestOfEdge(items, 0);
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
// kWarpStepVectors. Returns the best that this thread saw.
template <class Codec, class Key = typename Codec::Key>
__device__ Key StoreBestOfGroups(const Items<Codec>& items, typename Codec::Position begin,
                                 typename Codec::Position end, const BlockPlan& plan,
                                 Key* best_keys) {
  const int my_vector = Lane() % 4 * kWarp + Lane() / 4 * 4;
  const bool stores = (my_vector & ((1 << plan.group_shift) - 1)) == 0;
  // The shuffle tells the compiler that the whole warp takes the same branches.
  const int warp = __shfl_sync(kAllLanes, Warp(), 0);
  Key overall = kGreatest<Key>;
#pragma unroll 1
  for (auto step = begin + warp * kWarpStepVectors; step < end; step += Threads() * kStepLoads) {
    Key keys[kStepLoads];
    LoadStep(items, step, plan.evict_first, keys);
#pragma unroll
    for (int j = 0; j < kStepLoads; j += 4) {
      const Key best = ReduceGroups(keys + j, plan.group_shift);
      const auto vector = step + j * kWarp + my_vector;
      if (stores && vector < end) best_keys[vector >> plan.group_shift] = best;
      overall = min(overall, best);
    }
  }
  return overall;
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SELECT_GROUPS_CUH_
