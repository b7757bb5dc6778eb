// Kernels are structs: their fields are the arguments, `operator()` is the body, and `kMaxThreads`
// bounds a block.

#ifndef RIFFLE_ENGINE_CUDA_LAUNCH_CUH_
#define RIFFLE_ENGINE_CUDA_LAUNCH_CUH_

#include <algorithm>
#include <cstdint>

#include "engine/cuda/queue.h"
#include "engine/cuda/warp.cuh"
#include "engine/numeric/integers.h"
#include "proto/bytes.h"

namespace riffle::engine::cuda {

struct Grid {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

template <class Kernel>
constexpr int MinBlocksOf() {
  if constexpr (requires { Kernel::kMinBlocks; }) {
#if __CUDA_ARCH__ == 750
    return std::min(Kernel::kMinBlocks, 1024 / Kernel::kMaxThreads);  // All that Turing holds.
#else
    return Kernel::kMinBlocks;
#endif
  } else {
    return 1024 / Kernel::kMaxThreads;  // At most 64 registers a thread.
  }
}

// From Hopper on, a kernel is scheduled while the one before it still runs, and waits here for its
// results. That hides most of the gap between them.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::kMaxThreads, MinBlocksOf<Kernel>())
    Entry(const __grid_constant__ Kernel kernel) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  kernel();
}

// Lets the kernel have all the shared memory, and says whether the code that was loaded waits.
template <class Kernel>
bool PrepareKernel(const Hardware& hardware) {
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, Entry<Kernel>);
  cudaFuncSetAttribute(
      Entry<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize,
      hardware.shared_bytes + kStaticSharedBytes - static_cast<int>(attributes.sharedSizeBytes));
  return attributes.ptxVersion >= 90;
}

template <class Kernel>
void Launch(Queue& queue, Grid grid, const Kernel& kernel) {
  if (queue.dry()) return;
  static const bool waits = PrepareKernel<Kernel>(queue.hardware());
  queue.Enqueue([&](cudaStream_t stream) {
    if (grid.blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{.gridDim = dim3(grid.blocks),
                                    .blockDim = dim3(grid.threads),
                                    .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
                                    .stream = stream,
                                    .attrs = &early,
                                    .numAttrs = waits ? 1U : 0U};
    return cudaLaunchKernelEx(&config, Entry<Kernel>, kernel);
  });
}

// How many of so many pieces of work a block or warp should take in turn: up to `most`, as long as
// that leaves enough of them to fill the card.
inline int RoundsFor(const Queue& queue, int64_t pieces, int most) {
  return static_cast<int>(
      std::clamp<int64_t>(pieces / (16 * queue.hardware().multiprocessors), 1, most));
}

// The block's dynamic shared memory.
template <class T>
__device__ T* SharedMemory() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

// Asks for memory that a later block will read, on cards that can do so in one instruction.
__device__ inline void PrefetchBytes(const void* start, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  // Only whole vectors.
  const uint32_t skipped = -reinterpret_cast<uintptr_t>(start) % 16;
  if (bytes < skipped + 16) return;
  asm volatile(
      "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(static_cast<const char*>(start) + skipped),
      "r"((bytes - skipped) / 16 * 16));
#endif
}

__device__ inline void NoteFault(const FaultNotes& notes, int64_t position) {
  // The plain read keeps an input that is all faults from queueing on one atomic.
  const auto mine = static_cast<Counter>(position);
  auto* least = reinterpret_cast<Counter*>(notes.least_position);
  if (mine < *static_cast<volatile Counter*>(least) && atomicMin(least, mine) == kGreatest<Counter>)
    *notes.any = 1;
}

// Blocks take their stretches in order, so the card works on one part of the range at a time. That
// keeps what neighbouring positions share in the cache.
template <class Body>
struct RangeKernel {
  static constexpr int kMaxThreads = 256;
  static constexpr int kFetches = 4;

  int64_t count;
  int64_t stretch;
  Body body;

  __device__ void operator()() const {
    const int64_t end = std::min((blockIdx.x + int64_t{1}) * stretch, count);
    int64_t i = blockIdx.x * stretch + Thread();
    // A body in two parts has several positions' reads under way at once.
    if constexpr (requires { body.Store(i, body.Fetch(i)); }) {
#pragma unroll 1
      for (; i + (kFetches - 1) * Threads() < end; i += kFetches * Threads()) {
        decltype(body.Fetch(i)) fetched[kFetches];
#pragma unroll
        for (int j = 0; j < kFetches; ++j) fetched[j] = body.Fetch(i + j * Threads());
#pragma unroll
        for (int j = 0; j < kFetches; ++j) body.Store(i + j * Threads(), fetched[j]);
      }
    }
#pragma unroll 1
    for (; i < end; i += Threads()) body(i);
  }
};

// Calls body(i) for every i below `count`.
template <class Body>
void LaunchRange(Queue& queue, int64_t count, const Body& body) {
  const int multiprocessors = queue.hardware().multiprocessors;
  // A few positions are spread thin, since each may have much to do.
  const int threads = count < multiprocessors * 64 ? 32 : RangeKernel<Body>::kMaxThreads;
  // Eight of these blocks fit a multiprocessor, and the last wave of them should be a small part.
  const int64_t stretch = int64_t{threads} * RoundsFor(queue, count / threads / 4, 32);
  Launch(queue, {CeilDiv(count, stretch), threads}, RangeKernel<Body>{count, stretch, body});
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_LAUNCH_CUH_
