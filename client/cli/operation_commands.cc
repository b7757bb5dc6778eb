// Commands that compute something.

#include <array>

#include "client/cli/commands.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

Axis AxisOf(const Flags& flags, int64_t by_default) {
  return flags.flat ? kFlat : flags.axis.value_or(by_default);
}

absl::StatusOr<std::optional<Operand>> LoadOffsets(Invocation& invocation, const Flags& flags) {
  if (flags.offsets_input.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(Tensor offsets, invocation.Load(flags.offsets_input));
  return offsets;
}

absl::StatusOr<SortOptions> SortOptionsOf(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(std::optional<Operand> offsets, LoadOffsets(invocation, flags));
  return SortOptions{AxisOf(flags, -1), flags.descending, flags.nans, std::move(offsets),
                     flags.index_dtype};
}

absl::StatusOr<std::array<Tensor, 2>> LoadBoth(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(Tensor first, invocation.Load(flags.input));
  ASSIGN_OR_RETURN(Tensor second, invocation.Load(flags.second_input));
  return std::array{std::move(first), std::move(second)};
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
  ASSIGN_OR_RETURN(options.offsets, LoadOffsets(invocation, flags));
  Plan plan;
  return DeliverSelected(invocation, plan, plan.TopK(x, options), flags);
}

absl::Status Kth(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  Plan plan;
  const KthOptions options{flags.k, AxisOf(flags, -1), flags.nans, flags.index_dtype};
  return DeliverSelected(invocation, plan, plan.Kth(x, options), flags);
}

absl::Status Sort(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  ASSIGN_OR_RETURN(const SortOptions options, SortOptionsOf(invocation, flags));
  Plan plan;
  const Selected<Value> sorted = plan.Sort(x, options);
  if (!flags.indices_path.empty()) return DeliverSelected(invocation, plan, sorted, flags);
  return invocation.Deliver(plan, {{"values", sorted.values, flags.values_path}});
}

absl::Status ArgSort(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  ASSIGN_OR_RETURN(const SortOptions options, SortOptionsOf(invocation, flags));
  Plan plan;
  return invocation.Deliver(plan, {{"indices", plan.ArgSort(x, options), flags.values_path}});
}

absl::Status SortByKey(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const auto inputs, LoadBoth(invocation, flags));
  ASSIGN_OR_RETURN(const SortOptions options, SortOptionsOf(invocation, flags));
  Plan plan;
  const Keyed<Value> sorted = plan.SortByKey(inputs[0], inputs[1], options);
  return invocation.Deliver(
      plan, {{"keys", sorted.keys, flags.keys_path}, {"values", sorted.values, flags.values_path}});
}

absl::Status SortedOrder(Invocation& invocation, const Flags& flags) {
  constexpr std::string_view kDescending = ":desc";
  SortedOrderOptions options{.nans = flags.nans, .index_dtype = flags.index_dtype};
  std::vector<Operand> keys;
  for (const std::string& key : flags.keys) {
    const bool marked = key.ends_with(kDescending);
    options.descending.push_back(marked || flags.descending);
    ASSIGN_OR_RETURN(keys.emplace_back(), invocation.Load(key.substr(
                                              0, key.size() - (marked ? kDescending.size() : 0))));
  }
  Plan plan;
  return invocation.Deliver(plan,
                            {{"indices", plan.SortedOrder(keys, options), flags.values_path}});
}

absl::Status SearchSorted(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const auto inputs, LoadBoth(invocation, flags));
  Plan plan;
  const Value places = plan.SearchSorted(
      inputs[0], inputs[1], {flags.side, flags.descending, flags.nans, flags.index_dtype});
  return invocation.Deliver(plan, {{"indices", places, flags.values_path}});
}

absl::Status Take(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const auto inputs, LoadBoth(invocation, flags));
  Plan plan;
  return invocation.Deliver(
      plan, {{"values", plan.Take(inputs[0], inputs[1], AxisOf(flags, 0)), flags.values_path}});
}

absl::Status TakeAlongAxis(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const auto inputs, LoadBoth(invocation, flags));
  Plan plan;
  const Value taken = plan.TakeAlongAxis(inputs[0], inputs[1], AxisOf(flags, -1));
  return invocation.Deliver(plan, {{"values", taken, flags.values_path}});
}

}  // namespace riffle::cli
