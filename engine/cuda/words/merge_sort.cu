// Blocks sort tiles in shared memory, and then runs are merged in pairs, one pass for each
// doubling. A run is cut to the wanted length as it grows. Each pass reads and writes its words
// once.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/words/block_sort.cuh"
#include "engine/cuda/words/merge_sort.h"

namespace riffle::engine::cuda {
namespace {

// The part of a list that a block writes.
template <class Word>
struct Tiling {
  WordLists<Word> lists;
  int tile;
  uint32_t tiles;  // For each list.

  __device__ int64_t list() const { return blockIdx.x / tiles; }
  __device__ int64_t list_length() const {
    return std::min(lists.lengths[list()], lists.max_length);
  }
  __device__ int64_t tile_begin() const { return int64_t{blockIdx.x % tiles} * tile; }
};

template <class Word>
struct SortTiles {
  static constexpr int kMaxThreads = 1024;

  Tiling<Word> tiling;
  Word mask;

  __device__ void operator()() const {
    const int64_t left = tiling.list_length() - tiling.tile_begin();
    if (left <= 0) return;
    const auto count = static_cast<int>(std::min<int64_t>(left, tiling.tile));
    Word* tile = tiling.lists.words + tiling.list() * tiling.lists.stride + tiling.tile_begin();
    Word* words = SharedMemory<Word>();
    Word* spare = words + tiling.tile;
    for (int i = Thread(); i < count; i += Threads()) words[i] = tile[i] & mask;
    __syncthreads();
    BlockSort(words, spare, count, reinterpret_cast<uint32_t*>(spare + tiling.tile),
              [&](int rank, Word word) { tile[rank] = word; });
  }
};

// How many of the first `merged` words of the merge come from `a`. For a whole warp.
template <class Word>
__device__ int64_t MergePath(const Word* a, int64_t a_length, const Word* b, int64_t b_length,
                             int64_t merged) {
  const int64_t least = std::max<int64_t>(merged - b_length, 0);
  return least + WarpCountLeading(std::min(merged, a_length) - least, [&](int64_t i) {
           return a[least + i] < b[merged - 1 - least - i];
         });
}

template <class Word>
struct MergeRuns {
  static constexpr int kMaxThreads = 512;

  Tiling<Word> tiling;
  int64_t run;  // A power of two.
  int64_t wanted;
  Word* merged;

  __device__ void operator()() const {
    __shared__ int64_t cuts[2];
    const int64_t pair_begin = tiling.tile_begin() & -(2 * run);
    const int64_t left = tiling.list_length() - pair_begin;
    const int64_t a_length = std::min(left, std::min(run, wanted));
    const int64_t b_length = std::clamp<int64_t>(left - run, 0, std::min(run, wanted));
    const int64_t begin = tiling.tile_begin() - pair_begin;
    const int64_t end = std::min(begin + tiling.tile, std::min(a_length + b_length, wanted));
    if (begin >= end) return;

    const int64_t offset = tiling.list() * tiling.lists.stride + pair_begin;
    const Word* a = tiling.lists.words + offset;
    const Word* b = a + run;
    if (Warp() < 2) {
      const int64_t cut = MergePath(a, a_length, b, b_length, Warp() == 0 ? begin : end);
      if (Lane() == 0) cuts[Warp()] = cut;
    }
    __syncthreads();
    const auto count = static_cast<int>(end - begin);
    const auto from_a = static_cast<int>(cuts[1] - cuts[0]);
    a += cuts[0];
    b += begin - cuts[0];
    Word* words = SharedMemory<Word>();
#pragma unroll 4
    for (int i = Thread(); i < count; i += kMaxThreads)
      words[i] = i < from_a ? a[i] : b[i - from_a];
    __syncthreads();

    // A word's place is its place in its own run, plus the lesser words of the other.
    for (int i = Thread(); i < count; i += kMaxThreads) {
      const Word word = words[i];
      int low = i < from_a ? from_a : 0;
      for (int high = i < from_a ? count : from_a; low < high;) {
        const int middle = (low + high) / 2;
        if (words[middle] < word) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      merged[offset + begin + i + low - from_a] = word;
    }
  }
};

}  // namespace

template <class Word>
void MergeSort(Queue& queue, WordLists<Word>& lists, Word*& spare, int64_t wanted, Word mask) {
  constexpr int kWordBytes = sizeof(Word);
  const int tile = static_cast<int>(queue.tuning().cuda.merge_tile) * 8 / kWordBytes;
  const int64_t tiles = CeilDiv(lists.max_length, tile);
  const auto tiling = [&] { return Tiling<Word>{lists, tile, static_cast<uint32_t>(tiles)}; };
  const int threads = std::max(tile / 2, kWarp);
  Launch(queue, {lists.count * tiles, threads, 2 * tile * kWordBytes + threads * 4},
         SortTiles<Word>{tiling(), mask});
  for (int64_t run = tile; run < lists.max_length; run *= 2) {
    Launch(queue, {lists.count * tiles, MergeRuns<Word>::kMaxThreads, tile * kWordBytes},
           MergeRuns<Word>{tiling(), run, wanted, spare});
    std::swap(lists.words, spare);
  }
}

template void MergeSort(Queue&, WordLists<uint64_t>&, uint64_t*&, int64_t, uint64_t);
template void MergeSort(Queue&, WordLists<uint128_t>&, uint128_t*&, int64_t, uint128_t);

}  // namespace riffle::engine::cuda
