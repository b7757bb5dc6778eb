// Sorts lists of distinct words whose lengths only the device knows.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_MERGE_SORT_H_
#define RIFFLE_ENGINE_CUDA_WORDS_MERGE_SORT_H_

#include <cstdint>

#include "engine/cuda/queue.h"
#include "proto/host_device.h"

namespace riffle::engine::cuda {

template <class Word>
struct WordLists {
  Word* words;
  int64_t count;
  int64_t stride;          // Words from one list to the next.
  const int64_t* lengths;  // Each counts as `max_length` if it is more.
  int64_t max_length;
};

// Puts the `wanted` least of each list's words, each taken under `mask`, in order at its start.
// `spare` is as large as the lists, and may trade places with them.
template <class Word>
void MergeSort(Queue& queue, WordLists<Word>& lists, Word*& spare, int64_t wanted, Word mask);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_MERGE_SORT_H_
