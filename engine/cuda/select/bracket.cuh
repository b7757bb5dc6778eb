// One round of Floyd and Rivest's selection, by the whole card.
//
// A random sample of each list's words gives a bracket that very likely holds the wanted rank. One
// pass counts what lies below the bracket and keeps what lies within it. If the sample misled, a
// block repairs that list by radix select, so the result never depends on the sample. Words all
// differ, so neither does the chance of that depend on the data.
//
// Traffic: the input once, and the kept words.

#ifndef RIFFLE_ENGINE_CUDA_SELECT_BRACKET_CUH_
#define RIFFLE_ENGINE_CUDA_SELECT_BRACKET_CUH_

#include "engine/cuda/launch.cuh"
#include "engine/cuda/words/narrow.cuh"
#include "engine/cuda/words/quick_ceiling.cuh"
#include "engine/numeric/sampling.h"

namespace riffle::engine::cuda {

// A feed gives each list's `ItemsAt(i)` and wanted `RankAt(i)`. What a round keeps feeds the next.
template <class WordType>
struct KeptWords {
  using Word = WordType;
  using Codec = WordCodec<Word>;

  Word* words;
  int64_t capacity;  // Of each list.
  int64_t* lengths;
  int64_t* ranks;

  __device__ Items<Codec> ItemsAt(int64_t i) const {
    return {{}, words + i * capacity, lengths[i]};
  }
  __device__ int64_t RankAt(int64_t i) const { return ranks[i]; }
};

template <class Word>
struct Bracket {
  Word low;
  Word high;
  Counter below;
  int64_t length;  // Of the list that was sampled.
};

template <class Feed, class Word = typename Feed::Codec::Word>
struct DrawSample {
  Feed feed;
  Sampling sampling;
  Word* sample;
  Bracket<Word>* brackets;
  KeptWords<Word> kept;

  __device__ void operator()(int64_t i) const {
    const int64_t list = Divide(i, sampling.samples);
    const uint64_t stratum = i - list * sampling.samples;
    const auto items = feed.ItemsAt(list);
    sample[i] = items.WordAt(items.first + sampling.PositionOf(list, stratum, items.length()));
    if (stratum > 0) return;
    brackets[list] = {.low = 0,
                      .high = kGreatest<Word>,
                      .below = 0,
                      .length = static_cast<int64_t>(items.length())};
    kept.lengths[list] = 0;
    kept.ranks[list] = feed.RankAt(list);
  }
};

// A block for each end of each bracket.
template <class Word>
struct ChooseBracket {
  static constexpr int kMaxThreads = 1024;

  Sampling sampling;
  const Word* sample;
  Bracket<Word>* brackets;
  const int64_t* ranks;

  __device__ void operator()() const {
    __shared__ uint32_t histogram[kMaxThreads];
    const bool upper = sampling.keep_below || blockIdx.x % 2 == 0;
    const int64_t list = sampling.keep_below ? blockIdx.x : blockIdx.x / 2;
    Bracket<Word>& bracket = brackets[list];
    const float share = static_cast<float>(ranks[list] + 1) / static_cast<float>(bracket.length);
    const int rank = sampling.EndRank(share, sampling.samples, upper);
    const float spread =
        sampling.Spread(share * (1 - share) * static_cast<float>(sampling.samples));
    if (rank < 0 || rank >= sampling.samples) return;
    const BlockItems<WordCodec<Word>> source{
        {{}, sample + list * sampling.samples, sampling.samples}};
    if (upper && HasEnoughPiles(rank + 1)) {
      const Word ceiling = QuickCeiling(source.items, rank + 1);
      if (Thread() == 0) bracket.high = ceiling;
      return;
    }
    const auto window = Narrow(source, kGreatest<Word>, static_cast<uint32_t>(rank), histogram,
                               [&](const auto& tried) { return tried.inside <= spread / 4; });
    if (Thread() == 0) (upper ? bracket.high : bracket.low) = upper ? window.high : window.low;
  }
};

template <class Feed, class Word = typename Feed::Codec::Word>
struct KeepBracketed {
  using Codec = typename Feed::Codec;
  using Key = typename Codec::Key;
  using Position = typename Codec::Position;
  static constexpr int kMaxThreads = 256;
  static constexpr int kPerVector = Items<Codec>::kPerVector;
  // Each thread's items have a bit each in a 32-bit mask.
  static constexpr int kLoads = std::min(32 / kPerVector, 8);
  static constexpr int kTileVectors = kMaxThreads * kLoads;

  Feed feed;
  uint32_t tiles;  // For each list.
  Bracket<Word>* brackets;
  KeptWords<Word> kept;

  __device__ static constexpr int OffsetOf(int bit) {
    return bit / kPerVector * kWarp * kPerVector + bit % kPerVector;
  }

  // Which of a thread's items, the first at `position`, have a word of at most `bound`.
  __device__ static uint32_t UpTo(const Codec& codec, const Key* keys, int64_t position,
                                  Word bound) {
    const Key last_key = codec.KeyOf(bound);
    const auto last_tie =
        static_cast<int>(std::clamp<int64_t>(codec.LastTieOf(bound) - position, -1, INT32_MAX));
    uint32_t mask = 0;
#pragma unroll
    for (int bit = 0; bit < kLoads * kPerVector; ++bit) {
      if (keys[bit] < last_key || (keys[bit] == last_key && OffsetOf(bit) <= last_tie))
        mask |= 1U << bit;
    }
    return mask;
  }

  __device__ void operator()() const {
    __shared__ uint32_t block_below;
    __shared__ uint32_t block_inside;
    __shared__ Counter block_start;
    const int64_t list = blockIdx.x / tiles;
    const Items<Codec> items = feed.ItemsAt(list);
    const Position tile = Position{blockIdx.x % tiles} * kTileVectors;
    if (tile >= items.vector_count()) return;
    const Position vector = tile + Warp() * kWarp * kLoads + Lane();
    Key keys[kLoads * kPerVector];
    const uint32_t valid = Load(items, tile, vector, keys);
    if (Thread() == 0) block_below = block_inside = 0;

    Bracket<Word>& bracket = brackets[list];
    const Position position = vector * kPerVector;
    const Word low = bracket.low;
    const uint32_t below = low > 0 ? valid & UpTo(items.codec, keys, position, low - 1) : 0;
    uint32_t inside = valid & UpTo(items.codec, keys, position, bracket.high) & ~below;
    if (__syncthreads_or(static_cast<int>(inside | below)) == 0) return;

    // One pair of atomics a block: they all go to the same address.
    const uint32_t warp_below = WarpSum(static_cast<uint32_t>(__popc(below)));
    const int running = WarpRunningSum(__popc(inside));
    uint32_t warp_start = 0;
    if (Lane() == kWarp - 1) {
      atomicAdd(&block_below, warp_below);
      warp_start = atomicAdd(&block_inside, running);
    }
    __syncthreads();
    if (Thread() == 0)
      block_start = atomicAdd(reinterpret_cast<Counter*>(&kept.lengths[list]), block_inside);
    if (Thread() == kWarp && block_below > 0) atomicAdd(&bracket.below, block_below);
    __syncthreads();
    Counter slot =
        block_start + __shfl_sync(kAllLanes, warp_start, kWarp - 1) + running - __popc(inside);
    for (; inside != 0 && slot < kept.capacity; inside &= inside - 1) {
      kept.words[list * kept.capacity + slot++] =
          items.WordAt(position + OffsetOf(__ffs(inside) - 1));
    }
  }

  // Returns which of the keys are real.
  __device__ static uint32_t Load(const Items<Codec>& items, Position tile, Position vector,
                                  Key* keys) {
    const bool whole = tile > 0 && tile + kTileVectors < items.vector_count();
    uint4 loaded[kLoads];
    uint32_t valid = whole ? ~0U : 0;
    if (whole) {
#pragma unroll
      for (int j = 0; j < kLoads; ++j) loaded[j] = (items.vectors + vector)[j * kWarp];
    } else {
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        loaded[j] = items.vectors[std::min<Position>(vector + j * kWarp, items.vector_count() - 1)];
        valid |= items.ValidIn(vector + j * kWarp) << j * kPerVector;
      }
    }
#pragma unroll
    for (int bit = 0; bit < kLoads * kPerVector; ++bit) {
      keys[bit] = items.KeyIn(loaded[bit / kPerVector], bit % kPerVector);
    }
    return valid;
  }
};

// Makes each rank count from the first kept word, after mending any list whose bracket missed its
// rank or held too much.
template <class Feed, class Word = typename Feed::Codec::Word>
struct RepairBracket {
  static constexpr int kMaxThreads = 256;

  Feed feed;
  bool keep_below;
  const Bracket<Word>* brackets;
  KeptWords<Word> kept;

  __device__ void operator()() const {
    __shared__ Counter histogram[kMaxThreads];
    __shared__ Counter found;
    const int64_t list = blockIdx.x;
    const Counter rank = feed.RankAt(list);
    const Counter capacity = kept.capacity;
    Counter below = brackets[list].below;
    Counter length = kept.lengths[list];
    if (rank < below || rank >= below + length || length > capacity) {
      if (Thread() == 0) found = 0;
      const BlockItems<typename Feed::Codec> source{feed.ItemsAt(list)};
      const auto window = Narrow(source, kGreatest<Word>, rank, histogram, [&](const auto& tried) {
        return (keep_below ? tried.below : 0) + tried.inside <= capacity;
      });
      below = keep_below ? 0 : window.below;
      length = Collect(source, keep_below ? 0 : window.low, window.high,
                       kept.words + list * kept.capacity, capacity, &found);
      if (Thread() == 0) kept.lengths[list] = static_cast<int64_t>(length);
    }
    if (Thread() == 0) kept.ranks[list] = static_cast<int64_t>(rank - below);
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SELECT_BRACKET_CUH_
