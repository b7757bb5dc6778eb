// Sorts distinct words in shared memory.
//
// Words go into a bucket a thread by their place in the range, and each then counts the lesser
// words in its bucket: a few dozen instructions a word. If the words bunch up, a bitonic network
// sorts them instead, in a time that does not depend on them.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_BLOCK_SORT_CUH_
#define RIFFLE_ENGINE_CUDA_WORDS_BLOCK_SORT_CUH_

#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/narrow.cuh"

namespace riffle::engine::cuda {

// Every comparison puts the lesser word first, so missing words need no padding.
template <class Word>
__device__ void BitonicSort(Word* words, int count) {
  for (int run = 2; run < 2 * count; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      const int partner = gap == run / 2 ? run - 1 : gap;
      for (int pair = Thread();; pair += Threads()) {
        const int i = 2 * pair - (pair & (gap - 1));
        if (i >= count) break;
        const int j = i ^ partner;
        if (j >= count) continue;
        const Word first = words[i];
        const Word second = words[j];
        if (second < first) {
          words[i] = second;
          words[j] = first;
        }
      }
      __syncthreads();
    }
  }
}

inline constexpr uint32_t kCrowded = 128;

// So few words are quick to sort, however they bunch up.
__device__ inline uint32_t MostToCount() { return min(Threads(), kCrowded); }

// For no more words than threads. Spare threads share the counting.
template <class Word, class Visitor>
__device__ void SortByCounting(const Word* words, int count, Visitor visit) {
  const int helper_bits = (2 * count <= Threads()) + (4 * count <= Threads());
  const int i = Thread() >> helper_bits;
  const int helper = Thread() - (i << helper_bits);
  const Word word = words[min(i, count - 1)];
  int rank = 0;
  if (i < count) {
#pragma unroll 8
    for (int j = helper; j < count; j += 1 << helper_bits) rank += words[j] < word;
  }
  __syncthreads();
  if (helper_bits > 0) rank += __shfl_xor_sync(kAllLanes, rank, 1);
  if (helper_bits > 1) rank += __shfl_xor_sync(kAllLanes, rank, 2);
  if (i < count && helper == 0) visit(rank, word);
}

// Calls visit(rank, word) for each of `count` words; it may write words[rank]. `spare` holds as
// many, and `histogram` a counter a thread. The block must be in step at the start.
template <class Word, class Visitor>
__device__ void BlockSort(Word* words, Word* spare, int count, uint32_t* histogram, Visitor visit) {
  if (count <= MostToCount()) return SortByCounting(words, count, visit);

  Range<Word> range;
  for (int i = Thread(); i < count; i += Threads()) range.Add(words[i]);
  histogram[Thread()] = 0;
  range = BlockRange(range);
  const int shift = BucketShift(range.least, range.greatest);
  const auto bucket_of = [&](Word word) { return static_cast<int>((word - range.least) >> shift); };

  for (int i = Thread(); i < count; i += Threads()) atomicAdd(&histogram[bucket_of(words[i])], 1);
  __syncthreads();
  const uint32_t inside = histogram[Thread()];
  histogram[Thread()] = BlockSumBefore(inside);
  const bool crowded = __syncthreads_or(inside > kCrowded) != 0;
  if (crowded) {
    BitonicSort(words, count);
  } else {
    // This leaves each bucket's end in the histogram.
    for (int i = Thread(); i < count; i += Threads()) {
      spare[atomicAdd(&histogram[bucket_of(words[i])], 1)] = words[i];
    }
    __syncthreads();
  }

  for (int i = Thread(); i < count; i += Threads()) {
    const Word word = crowded ? words[i] : spare[i];
    int rank = i;
    if (!crowded) {
      const int bucket = bucket_of(word);
      const int end = static_cast<int>(histogram[bucket]);
      rank = bucket == 0 ? 0 : static_cast<int>(histogram[bucket - 1]);
      for (int j = rank; j < end; ++j) rank += spare[j] < word;
    }
    visit(rank, word);
  }
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_BLOCK_SORT_CUH_
