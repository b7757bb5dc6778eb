// Marks positions and lists them. A warp takes 32 words of marks, a lane having one.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"

namespace riffle::engine::cuda {
namespace {

constexpr int kThreads = 256;

__device__ int64_t MyWord() { return int64_t{blockIdx.x} * kThreads + Thread(); }

template <class Test>
struct MarkWords {
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kLoads = 8;

  Test test;
  Marks marks;

  __device__ void operator()() const {
    Test mine = test;
    int64_t valid_until = 0;
    uint64_t word = 0;
    const int64_t first = (MyWord() - Lane()) * Marks::kWordBits;
#pragma unroll 1
    for (int half = 0; half < 2 * kWarp && first + half * kWarp < marks.length; half += kLoads) {
      const int64_t start = first + half * kWarp + Lane();
      const auto enter = [&](int64_t i) {
        if (i >= valid_until && i < marks.length) valid_until = min(Enter(mine, i), marks.length);
      };
      enter(start);
      uint32_t passed = 0;
      if (start + (kLoads - 1) * kWarp < valid_until) {
#pragma unroll
        for (int j = 0; j < kLoads; ++j) passed |= uint32_t{mine(start + j * kWarp)} << j;
      } else {
#pragma unroll 1
        for (int j = 0; j < kLoads && start + j * kWarp < marks.length; ++j) {
          enter(start + j * kWarp);
          passed |= uint32_t{mine(start + j * kWarp)} << j;
        }
      }
#pragma unroll
      for (int j = 0; j < kLoads; j += 2) {
        const uint64_t low = __ballot_sync(kAllLanes, passed >> j & 1);
        const uint64_t high = __ballot_sync(kAllLanes, passed >> (j + 1) & 1);
        if (2 * Lane() == half + j) word = high << kWarp | low;
      }
    }
    if (MyWord() >= marks.word_count()) return;
    marks.words[MyWord()] = word;
    marks.running[MyWord()] = CountOnes(word);
  }
};

struct ListWords {
  static constexpr int kMaxThreads = kThreads;

  Marks marks;
  IndexWriter positions;

  __device__ void operator()() const {
    const bool real = MyWord() < marks.word_count();
    const uint64_t my_word = real ? marks.words[MyWord()] : 0;
    const int64_t my_end = real ? marks.running[MyWord()] : 0;
    if (MyWord() + 1 == marks.word_count()) positions.Set(my_end, marks.length);
    for (uint32_t left = __ballot_sync(kAllLanes, my_word != 0); left != 0; left &= left - 1) {
      const int lane = __ffs(static_cast<int>(left)) - 1;
      const uint64_t word = __shfl_sync(kAllLanes, my_word, lane);
      const int64_t end = __shfl_sync(kAllLanes, my_end, lane);
      const int64_t first = (MyWord() - Lane() + lane) * Marks::kWordBits;
#pragma unroll
      for (int bit = Lane(); bit < Marks::kWordBits; bit += kWarp) {
        if ((word >> bit & 1) != 0) positions.Set(end - CountOnes(word >> bit), first + bit);
      }
    }
  }
};

Grid GridOf(const Marks& marks) { return {CeilDiv(marks.word_count(), kThreads), kThreads}; }

}  // namespace

absl::Status Mark(Queue& queue, const Test& test, const Marks& marks) {
  std::visit([&]<class T>(const T& one) { Launch(queue, GridOf(marks), MarkWords<T>{one, marks}); },
             test);
  return RunningSum(queue, marks.running, marks.word_count());
}

absl::Status ListMarked(Queue& queue, const Marks& marks, IndexWriter positions) {
  Launch(queue, GridOf(marks), ListWords{marks, positions});
  return queue.status();
}

}  // namespace riffle::engine::cuda
