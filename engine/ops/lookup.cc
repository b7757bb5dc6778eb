// Each value's first position in a dictionary.

#include "engine/ops/arguments.h"
#include "engine/ops/distinct.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Results> Lookup(Context& context, const v1::Lookup& step) {
  const Tensor& dictionary = context.operand(step.dictionary());
  const Tensor& x = context.operand(step.x());
  RETURN_IF_ERROR(CheckOneAxis("dictionary", dictionary));
  RETURN_IF_ERROR(CheckSameDtype("x", x, "dictionary", dictionary));
  RETURN_IF_ERROR(OrderOf(x).status());
  const int64_t length = dictionary.type.elements();
  if (length > KeyTable::kMaxPositions)
    return Invalid("dictionary has ", length, " elements; the limit is ", KeyTable::kMaxPositions);
  ASSIGN_OR_RETURN(const Dtype index_dtype, IndexDtype(step.int32_indices(), length));
  const int64_t missing = step.has_missing() ? step.missing() : -1;
  if (step.int32_indices() && !std::in_range<int32_t>(missing))
    return Invalid("missing is ", missing, ", which int32 indices cannot hold; use int64");

  const int64_t capacity = std::max<int64_t>(2 * MostKeys(dictionary), 1);
  ASSIGN_OR_RETURN(const OwnedTable owned,
                   OwnedTable::Allocate(context, capacity, capacity, /*with_counts=*/false));
  if (length > 0) {
    RETURN_IF_ERROR(context.backend().Tally(
        {dictionary.data(), x.type.dtype, length, owned.table, /*first_positions=*/true}));
  }
  ASSIGN_OR_RETURN(Tensor found, context.Allocate({index_dtype, x.type.shape}));
  RETURN_IF_ERROR(WithUnsigned(WidthOf(x.type.dtype), [&]<class Bits>(Bits) {
    return context.ForEach(
        x.type.elements(),
        FindKey<Bits>{{x.data(), x.type.dtype}, owned.table, missing, WriteIndices(found)});
  }));
  return Results{std::move(found)};
}

const bool kHasLookup = Register(Lookup, {"indices"});

}  // namespace
}  // namespace riffle::engine
