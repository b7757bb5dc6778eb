// A counting sort of segments by the bit width of their lengths: one pass counts, one places.

#include <array>
#include <numeric>
#include <utility>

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
  Counter* filled;            // For each bin.
  int64_t* binned = nullptr;  // Null while only counting.
  PerBin starts{};
  bool alone = false;  // Whether one block has all the segments, and so finds the starts itself.

  __device__ void operator()() const {
    __shared__ uint32_t in_block[kBins];
    __shared__ int64_t block_start[kBins];
    const auto for_each = [&](auto visit) {
      for (int64_t i = int64_t{blockIdx.x} * kMaxThreads + Thread(); i < segments.count;
           i += int64_t{gridDim.x} * kMaxThreads) {
        const int64_t length = segments.LengthOf(i);
        if (length > 0) visit(i, BinOf(length));
      }
    };
    const bool has_bin = Thread() < kBins;
    if (has_bin) in_block[Thread()] = 0;
    __syncthreads();
    for_each([&](int64_t, int bin) { atomicAdd(&in_block[bin], 1); });
    __syncthreads();
    const uint32_t count = has_bin ? std::exchange(in_block[Thread()], 0) : 0;
    const uint32_t before = BlockSumBefore(count);
    if (has_bin && alone) {
      filled[Thread()] = count;
      block_start[Thread()] = before;
    } else if (count > 0) {
      block_start[Thread()] = starts[Thread()] + atomicAdd(&filled[Thread()], count);
    }
    if (binned == nullptr) return;
    __syncthreads();
    for_each(
        [&](int64_t i, int bin) { binned[block_start[bin] + atomicAdd(&in_block[bin], 1)] = i; });
  }
};

// Lists the segments bin by bin, and gives the bins' sizes.
absl::StatusOr<PerBin> Bin(Queue& queue, const Segments& segments, int64_t* binned) {
  PerBin counts{};
  for (int bin = 0; bin < kBins; ++bin) {
    counts[bin] = std::min(segments.count, segments.length / ((int64_t{1} << bin) / 2 + 1));
  }
  if (segments.count <= queue.tuning().cuda.one_block_items) {
    Launch(queue, {1, BinSegments::kMaxThreads},
           BinSegments{.segments = segments,
                       .filled = static_cast<Counter*>(queue.mailbox()),
                       .binned = binned,
                       .alone = true});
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
