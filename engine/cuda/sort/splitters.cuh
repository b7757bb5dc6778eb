// Sorted splitters in shared memory, and the interval between them in which an entry falls.

#ifndef RIFFLE_ENGINE_CUDA_SORT_SPLITTERS_CUH_
#define RIFFLE_ENGINE_CUDA_SORT_SPLITTERS_CUH_

#include "engine/cuda/sort/entries.cuh"

namespace riffle::engine::cuda {

// A search tree laid out level by level, so that its upper levels cause no bank conflicts. With
// 2^depth intervals it has the splitters numbered 1 to 2^depth - 1; splitter i starts interval i.
template <class Entry>
struct SplitterTree {
  typename Entry::Key* keys;
  typename Entry::Position* positions;
  int depth;

  __device__ uint32_t NodeOf(uint32_t splitter) const {
    return ((1U << depth) + splitter) >> __ffs(static_cast<int>(splitter));
  }
  __device__ Entry operator[](uint32_t splitter) const {
    return {positions[NodeOf(splitter)], keys[NodeOf(splitter)]};
  }
  __device__ void Set(uint32_t splitter, const Entry& entry) const {
    keys[NodeOf(splitter)] = entry.key;
    positions[NodeOf(splitter)] = entry.position;
  }

  // Unless two splitters have one key, no key is common enough to need splitting by position.
  __device__ void Locate(const Entry* entries, bool keys_repeat, uint32_t* intervals) const {
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) intervals[e] = 1;
    if (keys_repeat) {
      Descend(intervals, [&](int e, uint32_t node) {
        return !(entries[e] < Entry{positions[node], keys[node]});
      });
    } else {
      Descend(intervals, [&](int e, uint32_t node) { return entries[e].key >= keys[node]; });
    }
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) intervals[e] -= 1U << depth;
  }

 private:
  template <class GoesRight>
  __device__ void Descend(uint32_t* nodes, GoesRight goes_right) const {
#pragma unroll 1
    for (int level = 0; level < depth; ++level) {
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e)
        nodes[e] = 2 * nodes[e] + (goes_right(e, nodes[e]) ? 1 : 0);
    }
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_SPLITTERS_CUH_
