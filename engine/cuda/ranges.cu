// Primitives over a range of positions: for-each, search and running sums.

#include <cub/device/device_scan.cuh>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

template <class IsFaulty>
struct NoteFault {
  IsFaulty is_faulty;
  Counter* first;

  __device__ void operator()(int64_t i) const {
    // The plain read keeps an input that is all faults from queueing on one atomic.
    const auto position = static_cast<Counter>(i);
    if (is_faulty(i) && position < *static_cast<volatile Counter*>(first))
      atomicMin(first, position);
  }
};

}  // namespace

absl::Status RunningSum(Queue& queue, int64_t* signed_values, int64_t count) {
  auto* values = reinterpret_cast<Counter*>(signed_values);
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

absl::StatusOr<std::optional<int64_t>> FindFirst(Queue& queue, int64_t count, const Fault& fault) {
  ASSIGN_OR_RETURN(const Buffer found, queue.workspace().AllocateArray<Counter>(1));
  // A kernel, since the next one can start early only after a kernel.
  LaunchRange(queue, 1, Fill{{found->data()}, UINT64_MAX});
  std::visit(
      [&]<class IsFaulty>(const IsFaulty& is_faulty) {
        LaunchRange(queue, count, NoteFault<IsFaulty>{is_faulty, found->data<Counter>()});
      },
      fault);
  int64_t first = -1;
  RETURN_IF_ERROR(queue.Read(found->data(), &first, sizeof first));
  return first >= 0 ? std::optional(first) : std::nullopt;
}

absl::Status CheckKernelsLoad() {
  cudaFuncAttributes attributes{};
  return Check(cudaFuncGetAttributes(&attributes, Entry<RangeKernel<WidenIntegers>>),
               "to load Riffle's kernels");
}

}  // namespace riffle::engine::cuda
