// Selection for a k that is much of its row: sorts the row's indices, and gives the first k.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"
#include "engine/cuda/select/paths.h"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

template <class Bits>
struct EmitFromOrder {
  Selection selection;
  IntegerReader order;

  __device__ void operator()(int64_t i) const {
    const int64_t row = Divide(i, selection.k);
    const int64_t slot = i - row * selection.k;
    const Share share = selection.ShareOf(row);
    selection.Emit<Bits>(share, slot, order[share.begin + slot]);
  }
};

}  // namespace

absl::Status SelectBySorting(Queue& queue, const Selection& selection) {
  const Segments& rows = selection.segments;
  const int index_width = rows.length <= INT32_MAX ? 4 : 8;
  ASSIGN_OR_RETURN(const Buffer order, queue.workspace().Allocate(rows.elements() * index_width));
  RETURN_IF_ERROR(Sort(queue, {.keys = selection.keys,
                               .order = selection.order,
                               .segments = rows,
                               .wants_indices = true,
                               .indices = {order->data(), index_width}}));
  WithUnsigned(WidthOf(selection.order.dtype), [&]<class Bits>(Bits) {
    LaunchRange(queue, rows.count * selection.k,
                EmitFromOrder<Bits>{selection, {order->data(), index_width}});
  });
  return queue.status();
}

}  // namespace riffle::engine::cuda
