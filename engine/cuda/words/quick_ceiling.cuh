// A cheap bound on the k-th word, for a small k.
//
// The items are dealt into a few hundred piles, and the k-th best of the piles' best keys is no
// better than the k-th best of all. One warp finds it by bisection. Unless the best items crowd
// into few piles, or tie, little more than k items are within the bound.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_QUICK_CEILING_CUH_
#define RIFFLE_ENGINE_CUDA_WORDS_QUICK_CEILING_CUH_

#include <array>
#include <bit>

#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/items.cuh"

namespace riffle::engine::cuda {

inline constexpr int kPiles = 512;
inline constexpr int kPilesAThread = 4;

// Whether `QuickCeiling` is likely to be tight.
__device__ inline bool HasEnoughPiles(uint32_t k) {
  return 5 * k <= 2 * min(kPilesAThread * Threads(), kPiles);
}

// One array, whatever the codec.
template <class Key>
__device__ Key* PileKeys() {
  __shared__ Key keys[kPiles + 1];
  return keys;
}

template <class Key>
__device__ Key FromNeighbour(Key key) {
  auto words = std::bit_cast<std::array<uint32_t, sizeof(Key) / 4>>(key);
  for (uint32_t& word : words) word = __shfl_xor_sync(kAllLanes, word, 1);
  return std::bit_cast<Key>(words);
}

// A key that at least k of the piles' keys are no worse than, and not many more. For one warp.
template <class Key>
__device__ Key BisectPiles(const Key* pile_keys, uint32_t k) {
  constexpr int kEach = kPiles / kWarp;
  Key keys[kEach];
  Range<Key> range;
#pragma unroll
  for (int j = 0; j < kEach; ++j) {
    keys[j] = pile_keys[j * kWarp + Lane()];
    range.Add(keys[j]);
  }
  Key low = WarpMin(range.least);
  Key high = WarpMax(range.greatest);
  // Each lane's best is a good first try: 32 keys are no worse than the worst of those.
  for (Key middle = WarpMax(range.least); low < high; middle = low + (high - low) / 2) {
    uint32_t count = 0;
#pragma unroll
    for (const Key key : keys) count += key <= middle;
    count = WarpSum(count);
    if (count < k) {
      low = middle + 1;
    } else if (high = middle; count <= k + k / 8) {
      break;
    }
  }
  return high;
}

// A word that at least k items are no later than; the greatest word if the piles cannot tell.
// Starts and ends with the block in step.
template <class Codec, class Word = typename Codec::Word>
__device__ Word QuickCeiling(const Items<Codec>& items, uint32_t k) {
  using Key = typename Codec::Key;
  using Position = typename Codec::Position;
  constexpr int kPerVector = Items<Codec>::kPerVector;
  Key* pile_keys = PileKeys<Key>();
  Key& bound = pile_keys[kPiles];

  // Any subset gives a true bound, so vectors that the segment fills only partly are left out.
  Key best[kPilesAThread] = {kGreatest<Key>, kGreatest<Key>, kGreatest<Key>, kGreatest<Key>};
  const Position vectors = items.end / kPerVector;
#pragma unroll 4
  for (Position i = (items.first > 0) + Thread(); i < vectors; i += Threads()) {
    const uint4 vector = items.vectors[i];
#pragma unroll
    for (int j = 0; j < kPerVector; ++j)
      best[j % kPilesAThread] = std::min(best[j % kPilesAThread], items.KeyIn(vector, j));
  }
  // The more threads have items, the more of their piles are joined.
  const auto holders = static_cast<int>(std::min<Position>(vectors, Threads()));
  const int each = holders > kPiles / 2 ? 1 : holders > kPiles / 4 ? 2 : 4;
  if (each < 4) best[0] = std::min(best[0], best[2]), best[1] = std::min(best[1], best[3]);
  if (each < 2) best[0] = std::min(best[0], best[1]);
  if (holders > kPiles) best[0] = std::min(best[0], FromNeighbour(best[0]));
  const int first =
      holders > kPiles ? (Thread() % 2 == 0 ? Thread() / 2 : kPiles) : Thread() * each;
#pragma unroll
  for (int j = 0; j < kPilesAThread; ++j) {
    if (j < each && first < kPiles) pile_keys[first + j] = best[j];
  }
  for (int pile = Threads() * each + Thread(); pile < kPiles; pile += Threads())
    pile_keys[pile] = kGreatest<Key>;
  __syncthreads();
  if (Warp() == 0) {
    const Key found = BisectPiles(pile_keys, k);
    if (Lane() == 0) bound = found;
  }
  __syncthreads();
  return bound == kGreatest<Key> ? kGreatest<Word> : items.codec.LastWordOf(bound);
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_QUICK_CEILING_CUH_
