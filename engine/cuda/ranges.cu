// Primitives over a range of positions: for-each, search and running sums.

#include <cub/device/device_scan.cuh>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

template <class IsFaulty>
struct LookForFault {
  IsFaulty is_faulty;
  FaultNotes notes;

  __device__ void operator()(int64_t i) const {
    if (is_faulty(i)) NoteFault(notes, i);
  }
};

// One launch, where CUB has two.
struct SumInBlock {
  static constexpr int kMaxThreads = 1024;
  static constexpr int kEach = 8;

  Counter* values;
  int count;

  __device__ void operator()() const {
    const int first = Thread() * kEach;
    Counter sums[kEach];
    Counter sum = 0;
#pragma unroll
    for (int j = 0; j < kEach; ++j) sums[j] = sum += first + j < count ? values[first + j] : 0;
    const Counter before = BlockSumBefore(sum);
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      if (first + j < count) values[first + j] = before + sums[j];
    }
  }
};

}  // namespace

absl::Status RunningSum(Queue& queue, int64_t* signed_values, int64_t count) {
  auto* values = reinterpret_cast<Counter*>(signed_values);
  if (count <= queue.tuning().cuda.one_block_items) {
    const auto threads = static_cast<int>(RoundUp(CeilDiv(count, SumInBlock::kEach), kWarp));
    Launch(queue, {1, threads}, SumInBlock{values, static_cast<int>(count)});
    return queue.status();
  }
  size_t bytes = 0;
  RETURN_IF_ERROR(Check(cub::DeviceScan::InclusiveSum(nullptr, bytes, values, count), "to scan"));
  ASSIGN_OR_RETURN(const Buffer scratch, queue.workspace().Allocate(static_cast<int64_t>(bytes)));
  queue.Enqueue([&](cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch->data(), bytes, values, count, stream);
  });
  return queue.status();
}

absl::Status ForEach(Queue& queue, int64_t count, const Action& action) {
  std::visit([&](const auto& act) { LaunchRange(queue, count, act); }, action);
  return queue.status();
}

absl::Status Watch(Queue& queue, int64_t count, const Fault& fault) {
  std::visit(
      [&]<class IsFaulty>(const IsFaulty& is_faulty) {
        LaunchRange(queue, count, LookForFault<IsFaulty>{is_faulty, queue.fault_notes()});
      },
      fault);
  return queue.status();
}

absl::Status CheckKernelsLoad() {
  cudaFuncAttributes attributes{};
  return Check(cudaFuncGetAttributes(&attributes, Entry<RangeKernel<WidenIntegers>>),
               "to load Riffle's kernels");
}

}  // namespace riffle::engine::cuda
