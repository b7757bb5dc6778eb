// Each operation as a step of a plan, and as a call of its own.

#include "proto/status.h"
#include "riffle/client.h"
#include "riffle/plan.h"

namespace riffle {
namespace {

Argument Along(Axis axis, const std::optional<Operand>& offsets = std::nullopt) {
  if (offsets) return {"along.offsets", *offsets};
  return axis ? Argument{"along.axis", *axis} : Argument{"along.flat", true};
}

Argument AxisOrFlat(Axis axis) { return axis ? Argument{"axis", *axis} : Argument{"flat", true}; }

Argument NansArgument(Nans nans) { return {"nans_first", nans == Nans::kFirst}; }

Argument IndexArgument(IndexDtype dtype) { return {"int32_indices", dtype == IndexDtype::kInt32}; }

Value ResultOf(Value step, std::string name) {
  step.result = std::move(name);
  return step;
}

}  // namespace

Selected<Value> Plan::TopK(const Operand& x, const TopKOptions& options) {
  const Value step = AddStep("topk", {{"x", x},
                                      {"k", options.k},
                                      Along(options.axis, options.offsets),
                                      {"smallest", !options.largest},
                                      {"unsorted", !options.sorted},
                                      NansArgument(options.nans),
                                      IndexArgument(options.index_dtype)});
  Selected<Value> selected{step, ResultOf(step, "indices")};
  if (options.offsets) selected.offsets = ResultOf(step, "offsets");
  return selected;
}

Selected<Value> Plan::Kth(const Operand& x, const KthOptions& options) {
  const Value step = AddStep("kth", {{"x", x},
                                     {"k", options.k},
                                     Along(options.axis),
                                     NansArgument(options.nans),
                                     IndexArgument(options.index_dtype)});
  return {step, ResultOf(step, "indices")};
}

Selected<Value> Plan::Sort(const Operand& x, const SortOptions& options) {
  const Value step = AddStep("sort", {{"x", x},
                                      Along(options.axis, options.offsets),
                                      {"descending", options.descending},
                                      NansArgument(options.nans),
                                      IndexArgument(options.index_dtype)});
  return {step, ResultOf(step, "indices")};
}

Value Plan::ArgSort(const Operand& x, const SortOptions& options) {
  return Sort(x, options).indices;
}

Keyed<Value> Plan::SortByKey(const Operand& keys, const Operand& values,
                             const SortOptions& options) {
  const Value step = AddStep("sort_by_key", {{"keys", keys},
                                             {"values", values},
                                             Along(options.axis, options.offsets),
                                             {"descending", options.descending},
                                             NansArgument(options.nans)});
  return {step, ResultOf(step, "values")};
}

Value Plan::SortedOrder(std::vector<Operand> keys, const SortedOrderOptions& options) {
  return AddStep("sorted_order", {{"keys", std::move(keys)},
                                  {"descending", options.descending},
                                  NansArgument(options.nans),
                                  IndexArgument(options.index_dtype)});
}

Value Plan::SearchSorted(const Operand& sorted, const Operand& x,
                         const SearchSortedOptions& options) {
  return AddStep("searchsorted", {{"sorted", sorted},
                                  {"x", x},
                                  {"right", options.side == Side::kRight},
                                  {"descending", options.descending},
                                  NansArgument(options.nans),
                                  IndexArgument(options.index_dtype)});
}

Value Plan::TakeAlongAxis(const Operand& x, const Operand& indices, Axis axis) {
  return AddStep("take_along_axis", {{"x", x}, {"indices", indices}, AxisOrFlat(axis)});
}

Value Plan::Take(const Operand& x, const Operand& indices, Axis axis) {
  return AddStep("take", {{"x", x}, {"indices", indices}, AxisOrFlat(axis)});
}

Value Plan::Concat(std::vector<Operand> parts, Axis axis) {
  return AddStep("concat", {{"parts", std::move(parts)}, AxisOrFlat(axis)});
}

Value Plan::Reshape(const Operand& x, const Shape& shape) {
  return AddStep("reshape",
                 {{"x", x}, {"shape", std::vector<int64_t>(shape.begin(), shape.end())}});
}

absl::StatusOr<Selected<Tensor>> Client::RunSelected(const Plan& plan,
                                                     const Selected<Value>& values) const {
  std::vector<Output> outputs = {values.values, values.indices};
  if (values.offsets) outputs.emplace_back(*values.offsets);
  ASSIGN_OR_RETURN(std::vector<Tensor> tensors, Run(plan, outputs));
  Selected<Tensor> selected{std::move(tensors[0]), std::move(tensors[1])};
  if (values.offsets) selected.offsets = std::move(tensors[2]);
  return selected;
}

absl::StatusOr<Selected<Tensor>> Client::TopK(const Tensor& x, const TopKOptions& options) const {
  Plan plan;
  return RunSelected(plan, plan.TopK(x, options));
}

absl::StatusOr<Selected<Tensor>> Client::Kth(const Tensor& x, const KthOptions& options) const {
  Plan plan;
  return RunSelected(plan, plan.Kth(x, options));
}

absl::StatusOr<Tensor> Client::Sort(const Tensor& x, const SortOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Sort(x, options).values);
}

absl::StatusOr<Tensor> Client::ArgSort(const Tensor& x, const SortOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.ArgSort(x, options));
}

absl::StatusOr<Selected<Tensor>> Client::SortWithIndices(const Tensor& x,
                                                         const SortOptions& options) const {
  Plan plan;
  return RunSelected(plan, plan.Sort(x, options));
}

absl::StatusOr<Keyed<Tensor>> Client::SortByKey(const Tensor& keys, const Tensor& values,
                                                const SortOptions& options) const {
  Plan plan;
  const Keyed<Value> sorted = plan.SortByKey(keys, values, options);
  ASSIGN_OR_RETURN(std::vector<Tensor> tensors, Run(plan, {sorted.keys, sorted.values}));
  return Keyed<Tensor>{std::move(tensors[0]), std::move(tensors[1])};
}

absl::StatusOr<Tensor> Client::SortedOrder(const std::vector<Tensor>& keys,
                                           const SortedOrderOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.SortedOrder({keys.begin(), keys.end()}, options));
}

absl::StatusOr<Tensor> Client::SearchSorted(const Tensor& sorted, const Tensor& x,
                                            const SearchSortedOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.SearchSorted(sorted, x, options));
}

absl::StatusOr<Tensor> Client::TakeAlongAxis(const Tensor& x, const Tensor& indices,
                                             Axis axis) const {
  Plan plan;
  return RunOne(plan, plan.TakeAlongAxis(x, indices, axis));
}

absl::StatusOr<Tensor> Client::Take(const Tensor& x, const Tensor& indices, Axis axis) const {
  Plan plan;
  return RunOne(plan, plan.Take(x, indices, axis));
}

absl::StatusOr<Tensor> Client::Concat(const std::vector<Tensor>& parts, Axis axis) const {
  Plan plan;
  return RunOne(plan, plan.Concat({parts.begin(), parts.end()}, axis));
}

absl::StatusOr<Tensor> Client::Reshape(const Tensor& x, const Shape& shape) const {
  Plan plan;
  return RunOne(plan, plan.Reshape(x, shape));
}

}  // namespace riffle
