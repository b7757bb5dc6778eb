// A long scatter by a permutation. Scattered writes to memory each cost a read as well, so one pass
// deals (place, value) pairs into buckets of neighbouring places, and a second writes each bucket
// while it is in the cache. A permutation fills every bucket exactly, so nothing is counted first.
//
// Traffic: the inputs and the result once, and eight bytes an element written and read.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kBucketBits = 8;
constexpr int kBuckets = 1 << kBucketBits;

struct DealPairs {
  static constexpr int kMaxThreads = 512;
  static constexpr int kEach = 8;
  static constexpr int kTile = kMaxThreads * kEach;

  Scattering job;
  int shift;
  uint32_t* filled;  // For each bucket.
  uint2* pairs;

  __device__ void operator()() const {
    __shared__ uint32_t starts[kBuckets];  // In the tile.
    __shared__ uint32_t leaps[kBuckets];   // From there to the place among all the pairs.
    auto* tile = SharedMemory<uint2>();
    if (Thread() < kBuckets) starts[Thread()] = 0;
    const int64_t first = int64_t{blockIdx.x} * kTile;
    const auto count = static_cast<int>(min(job.count - first, int64_t{kTile}));
    uint2 mine[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int64_t i = first + min(j * kMaxThreads + Thread(), count - 1);
      mine[j] = {static_cast<const uint32_t*>(job.permutation.data)[i],
                 static_cast<uint32_t>(job.ValueAt(i))};
    }
    __syncthreads();
    uint32_t ranks[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      if (j * kMaxThreads + Thread() < count) ranks[j] = atomicAdd(&starts[mine[j].x >> shift], 1);
    }
    __syncthreads();
    const uint32_t size = Thread() < kBuckets ? starts[Thread()] : 0;
    const uint32_t start = BlockSumBefore(size);
    if (size > 0) {
      starts[Thread()] = start;
      leaps[Thread()] = (Thread() << shift) + atomicAdd(&filled[Thread()], size) - start;
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      if (j * kMaxThreads + Thread() < count) tile[starts[mine[j].x >> shift] + ranks[j]] = mine[j];
    }
    __syncthreads();
    for (int i = Thread(); i < count; i += kMaxThreads)
      pairs[leaps[tile[i].x >> shift] + i] = tile[i];
  }
};

// Blocks run about in order, which a grid that strides would not.
struct WritePairs {
  static constexpr int kMaxThreads = 256;
  static constexpr int kEach = 4;

  Scattering job;
  const uint2* pairs;

  __device__ void operator()() const {
    const int64_t first = int64_t{blockIdx.x} * kMaxThreads * kEach + Thread();
    uint2 mine[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j)
      mine[j] = ReadOnce(pairs + min(first + j * kMaxThreads, job.count - 1));
#pragma unroll
    for (const uint2 pair : mine) job.to.Set(pair.x, pair.y);
  }
};

}  // namespace

absl::Status Scatter(Queue& queue, const Scattering& job) {
  if (job.count < queue.tuning().cuda.bucketed_scatter || job.permutation.width != 4) {
    return ForEach(queue, job.count, job);
  }
  ASSIGN_OR_RETURN(const Buffer filled, queue.workspace().AllocateArray<uint32_t>(kBuckets));
  ASSIGN_OR_RETURN(const Buffer pairs, queue.workspace().AllocateArray<uint2>(job.count));
  const int shift = std::max(BitWidth(job.count - 1) - kBucketBits, 0);
  queue.Fill(filled->data(), 0, kBuckets * sizeof(uint32_t));
  Launch(queue,
         {CeilDiv(job.count, DealPairs::kTile), DealPairs::kMaxThreads,
          DealPairs::kTile * sizeof(uint2)},
         DealPairs{job, shift, filled->data<uint32_t>(), pairs->data<uint2>()});
  Launch(queue,
         {CeilDiv(job.count, WritePairs::kMaxThreads * WritePairs::kEach), WritePairs::kMaxThreads},
         WritePairs{job, pairs->data<uint2>()});
  return queue.status();
}

}  // namespace riffle::engine::cuda
