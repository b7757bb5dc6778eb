// Each operation as a step of a plan, and as a call of its own.

#include "proto/status.h"
#include "riffle/client.h"
#include "riffle/plan.h"

namespace riffle {
namespace {

Argument AlongAxis(Axis axis) {
  return axis ? Argument{"along.axis", *axis} : Argument{"along.flat", true};
}

Argument AxisOrFlat(Axis axis) { return axis ? Argument{"axis", *axis} : Argument{"flat", true}; }

Value ResultOf(Value step, std::string name) {
  step.result = std::move(name);
  return step;
}

}  // namespace

Selected<Value> Plan::TopK(const Operand& x, const TopKOptions& options) {
  const Value step = AddStep(
      "topk",
      {{"x", x},
       {"k", options.k},
       options.offsets ? Argument{"along.offsets", *options.offsets} : AlongAxis(options.axis),
       {"smallest", !options.largest},
       {"unsorted", !options.sorted},
       {"nans_first", options.nans == Nans::kFirst},
       {"int32_indices", options.index_dtype == IndexDtype::kInt32}});
  Selected<Value> selected{step, ResultOf(step, "indices")};
  if (options.offsets) selected.offsets = ResultOf(step, "offsets");
  return selected;
}

Selected<Value> Plan::Kth(const Operand& x, const KthOptions& options) {
  const Value step = AddStep("kth", {{"x", x},
                                     {"k", options.k},
                                     AlongAxis(options.axis),
                                     {"nans_first", options.nans == Nans::kFirst},
                                     {"int32_indices", options.index_dtype == IndexDtype::kInt32}});
  return {step, ResultOf(step, "indices")};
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
