// CUDA's errors as statuses, and owners for its handles.

#ifndef RIFFLE_ENGINE_CUDA_RUNTIME_H_
#define RIFFLE_ENGINE_CUDA_RUNTIME_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "absl/status/statusor.h"

namespace riffle::engine::cuda {

// An error that poisons the context is UNAVAILABLE, and is remembered for `ContextHealth`.
absl::Status Check(cudaError_t error, std::string_view doing);

// The first error from which the process cannot recover, if there has been one.
absl::Status ContextHealth();

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using MemoryPool = Owned<cudaMemPool_t, cudaMemPoolDestroy>;
using DeviceMemory = Owned<std::byte*, cudaFree>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;

absl::StatusOr<Stream> NewStream();
absl::StatusOr<Event> NewEvent(unsigned flags);
absl::StatusOr<DeviceMemory> NewDeviceMemory(int64_t bytes);
absl::StatusOr<PinnedMemory> NewPinnedMemory(int64_t bytes);

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_RUNTIME_H_
