// Radix select by one block, with digits fitted to the data.
//
// One pass finds the range of the keys. Each further pass splits the range into a bucket a thread,
// counts, and keeps the bucket that holds the wanted rank. Ties need no care: once the range is
// within one key, the buckets split positions. On smooth data one counting pass is enough.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_NARROW_CUH_
#define RIFFLE_ENGINE_CUDA_WORDS_NARROW_CUH_

#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/items.cuh"

namespace riffle::engine::cuda {

// `inside` words lie from `low` to `high`, and `below` lie before them.
template <class Word, class Count>
struct Window {
  Word low;
  Word high;
  Count below;
  Count inside;
};

// How far to shift a word's distance from `low` to get a bucket below the thread count, which is a
// power of two.
template <class Word>
__device__ int BucketShift(Word low, Word high) {
  return max(BitWidth<Word>(high - low) - (31 - __clz(Threads())), 0);
}

// A window around the word of the given rank, for which `fits` holds. That word must not be above
// `ceiling`. `histogram` has a counter a thread. Starts and ends with the block in step.
template <class Codec, class Count, class Fits, class Word = typename Codec::Word>
__device__ Window<Word, Count> Narrow(const BlockItems<Codec>& source, Word ceiling, Count rank,
                                      Count* histogram, Fits fits) {
  __shared__ Count chosen[3];

  histogram[Thread()] = 0;
  const Range keys = BlockRange(source.KeyRange());
  const Codec& codec = source.items.codec;
  Window<Word, Count> window{codec.FirstWordOf(keys.least),
                             std::min(codec.LastWordOf(keys.greatest), ceiling), 0, 0};
  bool are_many = ceiling == kGreatest<Word> || keys.least == keys.greatest;
  do {
    const int shift = BucketShift(window.low, window.high);
    const auto count = [&](Word word) {
      atomicAdd(&histogram[static_cast<int>((word - window.low) >> shift)], 1);
    };
    if (are_many) {
      source.ForManyBetween(window.low, window.high, count);
    } else {
      source.ForFewBetween(window.low, window.high, count);
    }
    __syncthreads();
    const Count inside = histogram[Thread()];
    histogram[Thread()] = 0;
    const Count below = window.below + BlockSumBefore(inside);
    if (below <= rank && rank < below + inside) {
      chosen[0] = Thread();
      chosen[1] = below;
      chosen[2] = inside;
    }
    __syncthreads();
    window.low += Word{chosen[0]} << shift;
    window.high = window.low + std::min<Word>(window.high - window.low, (Word{1} << shift) - 1);
    window.below = chosen[1];
    window.inside = chosen[2];
    are_many = window.inside > source.most_items() / 8 || keys.least == keys.greatest;
  } while (!fits(window) && window.low < window.high);
  return window;
}

// Appends the words from `low` to `high` to `found`, in no order, and counts them in `count`, which
// starts at zero. Those past `capacity` are counted and dropped. Ends with the block in step.
template <class Codec, class Count, class Word>
__device__ Count Collect(const BlockItems<Codec>& source, Word low, Word high, Word* found,
                         Count capacity, Count* count) {
  source.ForFewBetween(low, high, [&](Word word) {
    const Count slot = atomicAdd(count, 1);
    if (slot < capacity) found[slot] = word;
  });
  __syncthreads();
  return *count;
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_NARROW_CUH_
