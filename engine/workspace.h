// One plan's allocations.

#ifndef RIFFLE_ENGINE_WORKSPACE_H_
#define RIFFLE_ENGINE_WORKSPACE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/budget.h"
#include "engine/tensor.h"

namespace riffle::engine {

// Not thread-safe.
class Workspace {
 public:
  using Source = std::function<absl::StatusOr<std::shared_ptr<std::byte>>(int64_t bytes)>;

  // Every block's size is a multiple of this, so a kernel may read whole vectors at either end.
  static constexpr int64_t kGranule = 256;

  // A dry workspace: it only counts.
  Workspace() = default;
  Workspace(Source source, Reservation* reservation)
      : source_(std::move(source)), reservation_(reservation) {}

  bool dry() const { return reservation_ == nullptr; }

  absl::StatusOr<Buffer> Allocate(int64_t bytes);
  absl::StatusOr<Tensor> Allocate(TensorType type);

  template <class T>
  absl::StatusOr<Buffer> AllocateArray(int64_t count) {
    return Allocate(count * int64_t{sizeof(T)});
  }

  int64_t live_bytes() const { return *live_; }
  int64_t peak_bytes() const { return peak_; }

 private:
  Source source_;
  Reservation* reservation_ = nullptr;
  std::shared_ptr<Allocation::Tally> live_ = std::make_shared<Allocation::Tally>(0);
  int64_t peak_ = 0;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_WORKSPACE_H_
