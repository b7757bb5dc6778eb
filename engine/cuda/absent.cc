// Stands in for the CUDA back end in a build without it.

#include "engine/device.h"

namespace riffle::engine {

absl::StatusOr<std::unique_ptr<Device>> OpenCuda(int, const DeviceOptions&) {
  return absl::UnavailableError("this riffle-server was built without CUDA");
}

}  // namespace riffle::engine
