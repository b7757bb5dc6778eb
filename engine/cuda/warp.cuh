// Reductions and scans across a warp and across a block. Every thread must take part.

#ifndef RIFFLE_ENGINE_CUDA_WARP_CUH_
#define RIFFLE_ENGINE_CUDA_WARP_CUH_

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "engine/numeric/integers.h"

namespace riffle::engine::cuda {

// The type of CUDA's 64-bit atomics.
using Counter = unsigned long long;  // NOLINT(google-runtime-int)

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = ~0U;

template <class T>
inline constexpr T kGreatest = static_cast<T>(~T{0});

__device__ inline int Thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int Threads() { return static_cast<int>(blockDim.x); }
__device__ inline int Lane() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ inline int Warp() { return static_cast<int>(threadIdx.x / kWarp); }

// How many of a ballot's lanes come before this one.
__device__ inline int CountBeforeLane(uint32_t lanes) {
  return __popc(lanes & ((1U << Lane()) - 1));
}

template <class T>
__device__ T WarpMin(T value) {
  if constexpr (sizeof(T) > 4) {
    using Half = std::conditional_t<sizeof(T) == 8, uint32_t, uint64_t>;
    constexpr int kHalfBits = 8 * sizeof(Half);
    const auto upper = static_cast<Half>(value >> kHalfBits);
    const Half least_upper = WarpMin(upper);
    return T{least_upper} << kHalfBits |
           WarpMin(upper == least_upper ? static_cast<Half>(value) : kGreatest<Half>);
  } else {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(kAllLanes, value);
#else
    for (int d = 1; d < kWarp; d *= 2) value = min(value, __shfl_xor_sync(kAllLanes, value, d));
    return value;
#endif
  }
}

// A team is a run of kLanes lanes, a power of two.
template <int kLanes, class T>
__device__ T TeamMin(T value) {
  if constexpr (kLanes == kWarp) {
    return WarpMin(value);
  } else {
#pragma unroll
    for (int d = 1; d < kLanes; d *= 2) value = min(value, __shfl_xor_sync(kAllLanes, value, d));
    return value;
  }
}

// The place in this lane's team of the first lane for which `condition` holds; there must be one.
template <int kLanes>
__device__ int FirstInTeam(bool condition) {
  const unsigned lanes = __ballot_sync(kAllLanes, condition) >> (Lane() & -kLanes);
  return __clz(static_cast<int>(__brev(lanes)));
}

// Whether this is that lane.
template <int kLanes>
__device__ bool IsFirstInTeam(bool condition) {
  const unsigned me = 1U << Lane();
  const unsigned team_up_to_me = 2 * me - (1U << (Lane() & -kLanes));
  return (__ballot_sync(kAllLanes, condition) & team_up_to_me) == me;
}

template <class T>
__device__ T WarpMax(T value) {
  return ~WarpMin<T>(~value);
}

template <class T>
__device__ T WarpSum(T value) {
  for (int d = 1; d < kWarp; d *= 2) value += __shfl_xor_sync(kAllLanes, value, d);
  return value;
}

#if __CUDA_ARCH__ >= 800
__device__ inline uint32_t WarpSum(uint32_t value) { return __reduce_add_sync(kAllLanes, value); }
#endif

// The sum over this lane and those before it.
template <class T>
__device__ T WarpRunningSum(T value) {
#pragma unroll
  for (int d = 1; d < kWarp; d *= 2) {
    const T earlier = __shfl_up_sync(kAllLanes, value, d);
    if (Lane() >= d) value += earlier;
  }
  return value;
}

// As `CountLeading`, trying 32 positions at once.
template <class Test>
__device__ int64_t WarpCountLeading(int64_t length, Test passes) {
  int64_t low = 0;
  for (int64_t high = length; low < high;) {
    const int64_t step = (high - low + kWarp - 1) / kWarp;
    const int64_t place = low + Lane() * step;
    const int passed = __popc(__ballot_sync(kAllLanes, place < high && passes(place)));
    high = std::min(high, low + passed * step);
    if (passed > 0) low += (passed - 1) * step + 1;
  }
  return low;
}

// The block-wide functions below each hold one barrier, and use shared memory of their own: there
// must be another barrier between two calls of the same one.

// The sum over the threads before this one.
template <class T>
__device__ T BlockSumBefore(T value) {
  __shared__ T warp_sums[kWarp];
  const T running = WarpRunningSum(value);
  if (Lane() == kWarp - 1) warp_sums[Warp()] = running;
  __syncthreads();
  return running - value + WarpSum(Lane() < Warp() ? warp_sums[Lane()] : T{0});
}

template <class T>
__device__ T BlockSum(T value) {
  __shared__ T warp_sums[kWarp];
  value = WarpSum(value);
  if (Lane() == 0) warp_sums[Warp()] = value;
  __syncthreads();
  return WarpSum(Lane() * kWarp < Threads() ? warp_sums[Lane()] : T{0});
}

// The least and greatest of the values that a thread, or a block, has seen.
template <class T>
struct Range {
  T least = kGreatest<T>;
  T greatest = 0;

  __device__ bool empty() const { return least > greatest; }
  __device__ void Add(T value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
};

template <class T>
__device__ Range<T> BlockRange(Range<T> mine) {
  __shared__ T least[kWarp];
  __shared__ T greatest[kWarp];
  mine = {WarpMin(mine.least), WarpMax(mine.greatest)};
  if (Lane() == 0) {
    least[Warp()] = mine.least;
    greatest[Warp()] = mine.greatest;
  }
  __syncthreads();
  const int warp = Lane() * kWarp < Threads() ? Lane() : 0;
  return {WarpMin(least[warp]), WarpMax(greatest[warp])};
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WARP_CUH_
