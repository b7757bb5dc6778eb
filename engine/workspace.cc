#include "engine/workspace.h"

#include <algorithm>

#include "proto/bytes.h"
#include "proto/status.h"

namespace riffle::engine {

absl::StatusOr<Buffer> Workspace::Allocate(int64_t bytes) {
  bytes = RoundUp(std::max<int64_t>(bytes, 1), kGranule);
  peak_ = std::max(peak_, *live_ + bytes);
  std::shared_ptr<std::byte> memory;
  if (!dry()) {
    // Grows only if a size that depends on the data leads to a path that the dry run did not take.
    RETURN_IF_ERROR(reservation_->GrowTo(*live_ + bytes));
    ASSIGN_OR_RETURN(memory, source_(bytes));
  }
  return std::make_shared<Allocation>(std::move(memory), bytes, live_);
}

absl::StatusOr<Tensor> Workspace::Allocate(TensorType type) {
  RETURN_IF_ERROR(Within(type.Validate(), "the result"));
  ASSIGN_OR_RETURN(Buffer buffer, Allocate(type.bytes()));
  return Tensor{std::move(type), std::move(buffer)};
}

}  // namespace riffle::engine
