// A counting sort of segments by the bit width of their lengths: one pass counts, one places.

#include <array>
#include <numeric>

#include "engine/cuda/batches.h"
#include "engine/cuda/launch.cuh"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

// Bin b has the lengths above 2^(b-1), up to 2^b.
constexpr int kBins = 50;
using PerBin = std::array<int64_t, kBins>;

__device__ int BinOf(int64_t length) { return BitWidth<uint64_t>(length - 1); }

struct BinSegments {
  static constexpr int kMaxThreads = 1024;

  Segments segments;
  Counter* filled;  // For each bin.
  PerBin starts;
  int64_t* binned;  // Null while only counting.

  __device__ void operator()() const {
    __shared__ uint32_t in_block[kBins];
    __shared__ int64_t block_start[kBins];
    if (Thread() < kBins) in_block[Thread()] = 0;
    __syncthreads();
    const int64_t segment = int64_t{blockIdx.x} * kMaxThreads + Thread();
    const int64_t length = segment < segments.count ? segments.LengthOf(segment) : 0;
    const int bin = length > 0 ? BinOf(length) : 0;
    const uint32_t place = length > 0 ? atomicAdd(&in_block[bin], 1) : 0;
    __syncthreads();
    if (Thread() < kBins && in_block[Thread()] > 0) {
      block_start[Thread()] = starts[Thread()] + atomicAdd(&filled[Thread()], in_block[Thread()]);
    }
    __syncthreads();
    if (length > 0 && binned != nullptr) binned[block_start[bin] + place] = segment;
  }
};

// Both passes in one launch.
struct BinInBlock {
  static constexpr int kMaxThreads = 1024;

  Segments segments;
  int64_t* counts;
  int64_t* binned;

  __device__ void operator()() const {
    __shared__ uint32_t places[kBins];
    const auto for_each = [&](auto visit) {
      for (int segment = Thread(); segment < segments.count; segment += kMaxThreads) {
        const int64_t length = segments.LengthOf(segment);
        if (length > 0) visit(segment, atomicAdd(&places[BinOf(length)], 1));
      }
    };
    if (Thread() < kBins) places[Thread()] = 0;
    __syncthreads();
    for_each([](int, uint32_t) {});
    __syncthreads();
    const uint32_t count = Thread() < kBins ? places[Thread()] : 0;
    const uint32_t start = BlockSumBefore(count);
    if (Thread() < kBins) {
      counts[Thread()] = count;
      places[Thread()] = start;
    }
    __syncthreads();
    for_each([&](int segment, uint32_t place) { binned[place] = segment; });
  }
};

// Lists the segments bin by bin, and gives the bins' sizes.
absl::StatusOr<PerBin> Bin(Queue& queue, const Segments& segments, int64_t* binned) {
  PerBin counts{};
  for (int bin = 0; bin < kBins; ++bin) {
    counts[bin] = std::min(segments.count, segments.length / ((int64_t{1} << bin) / 2 + 1));
  }
  if (segments.count <= queue.tuning().cuda.one_block_items) {
    Launch(queue, {1, BinInBlock::kMaxThreads},
           BinInBlock{segments, static_cast<int64_t*>(queue.mailbox()), binned});
    RETURN_IF_ERROR(queue.ReadMailbox(counts.data(), sizeof counts));
    return counts;
  }
  ASSIGN_OR_RETURN(const Buffer filled, queue.workspace().Allocate(sizeof counts));
  BinSegments kernel{.segments = segments, .filled = filled->data<Counter>()};
  const auto bin_segments = [&] {
    queue.Fill(kernel.filled, 0, sizeof counts);
    Launch(queue, {CeilDiv(segments.count, kernel.kMaxThreads), kernel.kMaxThreads}, kernel);
  };
  bin_segments();
  RETURN_IF_ERROR(queue.Read(kernel.filled, counts.data(), sizeof counts));
  std::exclusive_scan(counts.begin(), counts.end(), kernel.starts.begin(), int64_t{0});
  kernel.binned = binned;
  bin_segments();
  return counts;
}

}  // namespace

absl::Status ForEachBatch(Queue& queue, const Segments& segments,
                          absl::FunctionRef<absl::Status(const Batch&)> run,
                          absl::FunctionRef<bool(const Batch&, const Batch&)> joins) {
  if (!segments.ragged) return run({segments.count, segments.length});
  ASSIGN_OR_RETURN(const Buffer binned, queue.workspace().AllocateArray<int64_t>(segments.count));
  ASSIGN_OR_RETURN(const PerBin counts, Bin(queue, segments, binned->data<int64_t>()));

  int64_t start = std::reduce(counts.begin(), counts.end());
  Batch batch;
  for (int bin = kBins - 1; bin >= 0; --bin) {
    if (counts[bin] == 0) continue;
    start -= counts[bin];
    Batch next{counts[bin], std::min(int64_t{1} << bin, segments.length),
               queue.dry() ? nullptr : binned->data<int64_t>() + start};
    if (batch.count > 0 && joins(batch, next)) {
      next = {batch.count + next.count, batch.max_length, next.segments};
    } else if (batch.count > 0) {
      RETURN_IF_ERROR(run(batch));
    }
    batch = next;
  }
  return batch.count > 0 ? run(batch) : queue.status();
}

}  // namespace riffle::engine::cuda
