// A counting sort of segments by the bit width of their lengths: one pass counts, one places.

#include <array>

#include "engine/cuda/batches.h"
#include "engine/cuda/launch.cuh"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

// Bin b has the lengths above 2^(b-1), up to 2^b.
constexpr int kBins = 50;

struct BinSegments {
  static constexpr int kMaxThreads = 1024;

  Segments segments;
  Counter* filled;  // For each bin.
  std::array<int64_t, kBins> starts;
  int64_t* binned;  // Null while only counting.

  __device__ void operator()() const {
    __shared__ uint32_t in_block[kBins];
    __shared__ int64_t block_start[kBins];
    if (Thread() < kBins) in_block[Thread()] = 0;
    __syncthreads();
    const int64_t segment = int64_t{blockIdx.x} * kMaxThreads + Thread();
    const int64_t length = segment < segments.count ? segments.LengthOf(segment) : 0;
    const int bin = length > 0 ? BitWidth<uint64_t>(length - 1) : 0;
    const uint32_t place = length > 0 ? atomicAdd(&in_block[bin], 1) : 0;
    __syncthreads();
    if (Thread() < kBins && in_block[Thread()] > 0) {
      block_start[Thread()] = starts[Thread()] + atomicAdd(&filled[Thread()], in_block[Thread()]);
    }
    __syncthreads();
    if (length > 0 && binned != nullptr) binned[block_start[bin] + place] = segment;
  }
};

}  // namespace

absl::Status ForEachBatch(Queue& queue, const Segments& segments,
                          absl::FunctionRef<absl::Status(const Batch&)> run) {
  if (!segments.ragged) return run({segments.count, segments.length});

  std::array<int64_t, kBins> counts{};
  ASSIGN_OR_RETURN(const Buffer filled, queue.workspace().Allocate(sizeof counts));
  ASSIGN_OR_RETURN(const Buffer binned, queue.workspace().AllocateArray<int64_t>(segments.count));
  BinSegments kernel{.segments = segments, .filled = filled->data<Counter>()};
  const auto bin_segments = [&] {
    queue.Fill(kernel.filled, 0, sizeof counts);
    Launch(queue, {CeilDiv(segments.count, kernel.kMaxThreads), kernel.kMaxThreads}, kernel);
  };
  bin_segments();
  for (int bin = 0; bin < kBins; ++bin) {
    counts[bin] = std::min(segments.count, segments.length / ((int64_t{1} << bin) / 2 + 1));
  }
  RETURN_IF_ERROR(queue.Read(kernel.filled, counts.data(), sizeof counts));
  for (int bin = 1; bin < kBins && !queue.dry(); ++bin) {
    kernel.starts[bin] = kernel.starts[bin - 1] + counts[bin - 1];
  }
  kernel.binned = binned->data<int64_t>();
  bin_segments();

  for (int bin = kBins - 1; bin >= 0; --bin) {
    if (counts[bin] == 0) continue;
    RETURN_IF_ERROR(run({counts[bin], std::min(int64_t{1} << bin, segments.length),
                         kernel.binned + kernel.starts[bin]}));
  }
  return queue.status();
}

}  // namespace riffle::engine::cuda
