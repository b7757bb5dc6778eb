// Commands that compute something.

#include "client/cli/commands.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

Axis AxisOf(const Flags& flags, int64_t by_default) {
  return flags.flat ? kFlat : flags.axis.value_or(by_default);
}

absl::Status DeliverSelected(Invocation& invocation, const Plan& plan,
                             const Selected<Value>& selected, const Flags& flags) {
  std::vector<Wanted> results = {{"values", selected.values, flags.values_path},
                                 {"indices", selected.indices, flags.indices_path}};
  if (selected.offsets) results.push_back({"offsets", *selected.offsets, flags.offsets_path});
  return invocation.Deliver(plan, std::move(results));
}

}  // namespace

absl::Status TopK(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  TopKOptions options{.k = flags.k,
                      .axis = AxisOf(flags, -1),
                      .largest = !flags.smallest,
                      .sorted = !flags.unsorted,
                      .nans = flags.nans,
                      .index_dtype = flags.index_dtype};
  if (!flags.offsets_input.empty()) {
    ASSIGN_OR_RETURN(options.offsets, invocation.Load(flags.offsets_input));
  }
  Plan plan;
  return DeliverSelected(invocation, plan, plan.TopK(x, options), flags);
}

absl::Status Kth(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  Plan plan;
  const KthOptions options{flags.k, AxisOf(flags, -1), flags.nans, flags.index_dtype};
  return DeliverSelected(invocation, plan, plan.Kth(x, options), flags);
}

absl::Status Take(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  ASSIGN_OR_RETURN(const Tensor indices, invocation.Load(flags.indices_input));
  Plan plan;
  return invocation.Deliver(
      plan, {{"values", plan.Take(x, indices, AxisOf(flags, 0)), flags.values_path}});
}

}  // namespace riffle::cli
