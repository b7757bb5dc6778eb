#include "engine/cuda/runtime.h"

#include <atomic>

#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

std::atomic<cudaError_t> sticky_error = cudaSuccess;

// Those after which, CUDA's reference says, the process must be restarted.
bool IsSticky(cudaError_t error) {
  switch (error) {
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorExternalDevice:
    case cudaErrorUnknown:
      return true;
    default:
      return false;
  }
}

}  // namespace

absl::Status Check(cudaError_t error, std::string_view doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  // Or the next call on this thread that asks for the last error would get this one.
  cudaGetLastError();
  auto code = absl::StatusCode::kInternal;
  if (error == cudaErrorMemoryAllocation) code = absl::StatusCode::kResourceExhausted;
  if (IsSticky(error)) {
    code = absl::StatusCode::kUnavailable;
    cudaError_t none = cudaSuccess;
    sticky_error.compare_exchange_strong(none, error);
  }
  const absl::Status status = Error(code, "CUDA failed ", doing, ": ", cudaGetErrorString(error));
  return IsSticky(error) ? Permanent(status) : status;
}

absl::Status ContextHealth() { return Check(sticky_error, "for good"); }

absl::StatusOr<Stream> NewStream() {
  cudaStream_t stream = nullptr;
  RETURN_IF_ERROR(
      Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "to create a stream"));
  return Stream(stream);
}

absl::StatusOr<Event> NewEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  RETURN_IF_ERROR(Check(cudaEventCreateWithFlags(&event, flags), "to create an event"));
  return Event(event);
}

absl::StatusOr<DeviceMemory> NewDeviceMemory(int64_t bytes) {
  void* memory = nullptr;
  RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes), "to allocate"));
  return DeviceMemory(static_cast<std::byte*>(memory));
}

absl::StatusOr<PinnedMemory> NewPinnedMemory(int64_t bytes) {
  void* memory = nullptr;
  RETURN_IF_ERROR(Check(cudaMallocHost(&memory, bytes), "to pin host memory"));
  return PinnedMemory(static_cast<std::byte*>(memory));
}

}  // namespace riffle::engine::cuda
