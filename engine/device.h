// A processor and its memory, shared by all the plans that run on it.

#ifndef RIFFLE_ENGINE_DEVICE_H_
#define RIFFLE_ENGINE_DEVICE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/budget.h"
#include "engine/tuning.h"

namespace riffle::engine {

struct DeviceInfo {
  std::string id;    // "cpu" or "cuda:0".
  std::string name;  // The hardware's own.
  int64_t memory_limit = 0;
};

// Thread-safe. It must outlive its back ends and their buffers.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  // A back end that allocates against `reservation`; a dry one if that is null.
  virtual absl::StatusOr<std::unique_ptr<Backend>> NewBackend(Reservation* reservation) = 0;

  // The same memory, ready for fast copies until the last copy of the result goes.
  virtual std::shared_ptr<std::byte> Register(std::shared_ptr<std::byte> memory, int64_t bytes) = 0;

  // Gives idle host memory back to the system.
  virtual void Trim() = 0;

  // Not OK once the device has failed for good.
  virtual absl::Status health() const = 0;
};

struct DeviceOptions {
  // By default, most of what is free.
  std::optional<int64_t> memory_limit;
  Tuning tuning;
};

std::unique_ptr<Device> OpenCpu(const DeviceOptions& options);

// Fails if the build has no CUDA, or the machine no working GPU of that number.
absl::StatusOr<std::unique_ptr<Device>> OpenCuda(int ordinal, const DeviceOptions& options);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_DEVICE_H_
