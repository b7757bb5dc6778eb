// A warp for each item of a team's action; or a thread, if the items are very short.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"

namespace riffle::engine::cuda {
namespace {

constexpr int64_t kLeastForAWarp = 24;

// As `Solo`.
struct WarpTeam {
  static constexpr int kSize = kWarp;

  __device__ static bool leads() { return Lane() == 0; }

  template <int kMost, class Visitor>
  __device__ static void ForEach(int length, Visitor visit) {
#pragma unroll
    for (int mine = 0; mine < kMost / kWarp; ++mine) {
      if (mine * kWarp + Lane() < length) visit(mine * kWarp + Lane(), mine);
    }
  }

  template <class Visitor>
  __device__ static void Loop(int length, Visitor visit) {
#pragma unroll 1
    for (int i = Lane(); i < length; i += kWarp) visit(i);
    __syncwarp();
  }

  template <class Size>
  __device__ static int CountFitting(int length, uint64_t room, Size size) {
#pragma unroll 1
    for (int first = 0;; first += kWarp) {
      const uint64_t sum = WarpRunningSum(first + Lane() < length ? size(first + Lane()) : 0);
      const int fitting = __popc(__ballot_sync(kAllLanes, sum <= room));
      if (fitting < kWarp) return first + fitting;
      room -= __shfl_sync(kAllLanes, sum, kWarp - 1);
    }
  }

  __device__ static uint32_t Max(uint32_t value) { return WarpMax(value); }

  // In three parts, whose sums each fit the hardware's 32 bits.
  __device__ static uint64_t Sum(uint64_t value) {
    constexpr int kBits = 22;
    uint64_t sum = 0;
#pragma unroll
    for (int shift = 0; shift < 64; shift += kBits)
      sum += uint64_t{WarpSum(static_cast<uint32_t>(value >> shift) & ((1U << kBits) - 1))}
             << shift;
    return sum;
  }
};

template <class One>
struct ByWarps {
  static constexpr int kMaxThreads = 256;
  static constexpr int kWarps = kMaxThreads / kWarp;

  int64_t count;
  One action;

  __device__ void operator()() const {
#pragma unroll 1
    for (int64_t i = int64_t{blockIdx.x} * kWarps + Warp(); i < count;
         i += int64_t{gridDim.x} * kWarps)
      action(i, WarpTeam());
  }
};

}  // namespace

absl::Status ForEachByTeam(Queue& queue, int64_t count, int64_t elements,
                           const TeamAction& action) {
  std::visit(
      [&]<class One>(const One& one) {
        if (elements < kLeastForAWarp * count) return LaunchRange(queue, count, Alone<One>{one});
        const int64_t blocks = std::min<int64_t>(CeilDiv(count, ByWarps<One>::kWarps),
                                                 queue.hardware().multiprocessors * 64);
        Launch(queue, {blocks, ByWarps<One>::kMaxThreads}, ByWarps<One>{count, one});
      },
      action);
  return queue.status();
}

}  // namespace riffle::engine::cuda
