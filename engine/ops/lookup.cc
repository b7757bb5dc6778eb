// Each value's first position in a dictionary.

#include "engine/ops/arguments.h"
#include "engine/ops/distinct.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Results> Lookup(Context& context, const v1::Lookup& step) {
  const Tensor& dictionary = context.operand(step.dictionary());
  const Tensor& x = context.operand(step.x());
  if (dictionary.type.rank() != 1)
    return Invalid("dictionary has shape ", ToString(dictionary.type.shape), "; it must be 1-D");
  RETURN_IF_ERROR(CheckSameDtype("x", x, "dictionary", dictionary));
  RETURN_IF_ERROR(OrderOf(x).status());
  const int64_t length = dictionary.type.elements();
  if (length > KeyTable::kMaxPositions)
    return Invalid("dictionary has ", length, " elements; the limit is ", KeyTable::kMaxPositions);
  ASSIGN_OR_RETURN(const Dtype index_dtype, IndexDtype(step.int32_indices(), length));
  const int64_t missing = step.has_missing() ? step.missing() : -1;
  if (step.int32_indices() && !std::in_range<int32_t>(missing))
    return Invalid("missing is ", missing, ", which int32 indices cannot hold; use int64");
  ASSIGN_OR_RETURN(const TalliedKeys tallied,
                   TalliedKeys::Of(context, dictionary, 2 * MostKeys(dictionary) + 16));
  ASSIGN_OR_RETURN(Tensor found, tallied.Find(context, x, missing, index_dtype));
  return Results{std::move(found)};
}

const bool kRegistered = Register(Lookup, {"indices"});

}  // namespace
}  // namespace riffle::engine
