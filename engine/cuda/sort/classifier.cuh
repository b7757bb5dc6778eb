// Finds each element's bucket among a segment's splitters.
//
// A search of 512 splitters takes nine steps. Where they are spread evenly enough, a table over the
// range of their keys goes straight to within a step or a few.

#ifndef RIFFLE_ENGINE_CUDA_SORT_CLASSIFIER_CUH_
#define RIFFLE_ENGINE_CUDA_SORT_CLASSIFIER_CUH_

#include "engine/cuda/sort/splitters.cuh"
#include "engine/cuda/sort/tiles.cuh"

namespace riffle::engine::cuda {

inline constexpr int kCells = kMoveThreads * 8;
inline constexpr int kMaxTableSteps = 4;

// How to search one segment's splitters.
template <class Key>
struct Guide {
  Key least;
  int shift;
  uint32_t scale;
  int table_steps;  // 0 if the table is not used.
  bool keys_repeat;

  __device__ uint32_t CellOf(Key key) const {
    const Key distance = (max(key, least) - least) >> shift;
    return min(__umulhi(static_cast<uint32_t>(std::min<Key>(distance, UINT32_MAX)), scale),
               kCells - 1);
  }
};

// For each segment: its splitters from number 1, padded with the greatest entry; its guide; and,
// for each cell of its table, how many splitters lie in earlier cells.
template <class Entry>
struct Splitters {
  int slots;
  Entry* entries;
  Guide<typename Entry::Key>* guides;
  uint16_t* tables;  // Null if there are few slots.

  __device__ static Entry Unused() {
    return {kGreatest<typename Entry::Position>, kGreatest<typename Entry::Key>};
  }
};

// A block writes each segment's guide and table.
template <class Entry>
struct SurveySplitters {
  using Key = typename Entry::Key;
  static constexpr int kMaxThreads = kMaxBuckets;

  Splitters<Entry> splitters;

  __device__ void operator()() const {
    __shared__ uint4 cells[kMaxThreads];  // Eight 16-bit counts each.
    const Entry* entries = splitters.entries + int64_t{blockIdx.x} * splitters.slots;
    const bool real =
        Thread() > 0 && Thread() < splitters.slots && entries[Thread()] < splitters.Unused();
    const Key key = real ? entries[Thread()].key : 0;
    cells[Thread()] = {};
    const int count = __syncthreads_count(real);
    Guide<Key> guide{.least = entries[1].key};
    guide.keys_repeat =
        __syncthreads_or(real && Thread() > 1 && entries[Thread() - 1].key == key) != 0;
    if (splitters.tables != nullptr && !guide.keys_repeat) {
      const Key span = entries[count].key - guide.least;
      guide.shift = max(BitWidth<uint64_t>(span) - 32, 0);
      guide.scale = std::min<uint64_t>(
          (uint64_t{kCells} << 32) / (uint64_t{span >> guide.shift} + 1), UINT32_MAX);
      const uint32_t cell = guide.CellOf(key);
      if (real) atomicAdd(reinterpret_cast<uint32_t*>(cells) + cell / 2, 1U << cell % 2 * 16);
      __syncthreads();
      const uint32_t fullest = WriteTable(cells[Thread()]);
      if (fullest < 1 << kMaxTableSteps) guide.table_steps = BitWidth<uint64_t>(fullest);
    }
    if (Thread() == 0) splitters.guides[blockIdx.x] = guide;
  }

  // Returns the most splitters in any cell.
  __device__ uint32_t WriteTable(uint4 mine) const {
    uint16_t counts[8];
    memcpy(counts, &mine, sizeof counts);
    uint32_t total = 0;
    Range<uint32_t> range;
#pragma unroll
    for (const uint16_t count : counts) {
      total += count;
      range.Add(count);
    }
    uint32_t before = BlockSumBefore(total);
#pragma unroll
    for (uint16_t& count : counts) {
      const uint32_t after = before + count;
      count = before;
      before = after;
    }
    memcpy(&mine, counts, sizeof counts);
    reinterpret_cast<uint4*>(splitters.tables + int64_t{blockIdx.x} * kCells)[Thread()] = mine;
    return BlockRange(range).greatest;
  }
};

// One segment's splitters in shared memory. A barrier must come between making it and using it.
template <class Entry>
class Classifier {
 public:
  using Key = typename Entry::Key;

  __device__ Classifier(const Splitters<Entry>& splitters, int64_t segment)
      : guide_(splitters.guides[segment]), slots_(splitters.slots) {
    __shared__ Key keys[kMaxBuckets + (1 << kMaxTableSteps)];
    // The table, or else the tree's positions.
    __shared__ uint4 table[kMoveThreads];
    table_ = reinterpret_cast<uint16_t*>(table);
    tree_ = {keys, reinterpret_cast<typename Entry::Position*>(table), 31 - __clz(slots_)};
    const bool real = Thread() > 0 && Thread() < slots_;
    const Entry splitter =
        real ? splitters.entries[segment * slots_ + Thread()] : splitters.Unused();
    if (guide_.table_steps > 0) {
      table[Thread()] =
          reinterpret_cast<const uint4*>(splitters.tables + segment * kCells)[Thread()];
      keys[Thread()] = splitter.key;
      if (Thread() < 1 << kMaxTableSteps) keys[kMaxBuckets + Thread()] = kGreatest<Key>;
    } else if (real) {
      tree_.Set(Thread(), splitter);
    }
  }

  __device__ bool needs_positions() const { return guide_.keys_repeat; }

  template <class Part, class Encoder>
  __device__ void Classify(const Part& part, const Encoder& encode, uint32_t* buckets) const {
    Entry entries[kEntriesAThread];
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e)
      entries[e] = {part.positions[e], encode(part.bits[e])};
    if (guide_.table_steps == 0) return tree_.Locate(entries, guide_.keys_repeat, buckets);
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) buckets[e] = table_[guide_.CellOf(entries[e].key)];
#pragma unroll 1
    for (uint32_t step = 1U << (guide_.table_steps - 1); step > 0; step /= 2) {
      const Key* ahead = tree_.keys + step;
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e) {
        if (entries[e].key >= ahead[buckets[e]]) buckets[e] += step;
      }
    }
    // The greatest key runs on into the padding.
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) buckets[e] = min(buckets[e], slots_ - 1);
  }

 private:
  const Guide<Key> guide_;
  const uint32_t slots_;
  SplitterTree<Entry> tree_;
  const uint16_t* table_;
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_CLASSIFIER_CUH_
