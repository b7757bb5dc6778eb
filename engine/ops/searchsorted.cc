// Where values would go in a sorted tensor.

#include "engine/operation.h"
#include "engine/ops/arguments.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

template <class Bits>
absl::Status Search(Context& context, const Tensor& sorted, const Tensor& x, KeyOrder order,
                    bool right, const Tensor& places) {
  const KeyEncoder<Bits> encode(order);
  const int64_t length = sorted.type.elements();
  ASSIGN_OR_RETURN(const Tensor keys, context.Allocate(sorted.type));
  RETURN_IF_ERROR(
      context.Watch(length, EncodeInOrder<Bits>{encode, sorted.data<Bits>(), keys.data<Bits>()}));
  RETURN_IF_ERROR(context.ForEach(
      x.type.elements(), Bisect<Bits>{encode, keys.data<Bits>(), length, x.data<Bits>(), right,
                                      WriteIndices(places)}));
  ASSIGN_OR_RETURN(const std::optional<int64_t> bad, context.backend().FirstFault());
  if (bad) {
    return Invalid("sorted[", *bad, "] belongs before sorted[", *bad - 1, "]; it must be ",
                   order.descending ? "descending" : "ascending", ", with any NaNs ",
                   order.nans_first ? "first" : "last");
  }
  return absl::OkStatus();
}

absl::StatusOr<Results> SearchSorted(Context& context, const v1::SearchSorted& step) {
  const Tensor& sorted = context.operand(step.sorted());
  const Tensor& x = context.operand(step.x());
  RETURN_IF_ERROR(CheckOneAxis("sorted", sorted));
  RETURN_IF_ERROR(CheckSameDtype("x", x, "sorted", sorted));
  ASSIGN_OR_RETURN(const KeyOrder order, OrderOf(sorted, step.descending(), step.nans_first()));
  ASSIGN_OR_RETURN(const Dtype dtype, IndexDtype(step.int32_indices(), sorted.type.elements() + 1));
  ASSIGN_OR_RETURN(Tensor places, context.Allocate({dtype, x.type.shape}));
  RETURN_IF_ERROR(WithUnsigned(WidthOf(x.type.dtype), [&]<class Bits>(Bits) {
    return Search<Bits>(context, sorted, x, order, step.right(), places);
  }));
  return Results{std::move(places)};
}

const bool kHasSearchsorted = Register(SearchSorted, {"indices"});

}  // namespace
}  // namespace riffle::engine
