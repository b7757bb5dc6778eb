// Each operation as a step of a plan.

#include <array>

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

Operand OperandOf(const Parameter& parameter) {
  return std::visit(
      []<class T>(const T& given) -> Operand {
        if constexpr (std::is_arithmetic_v<T>) {
          return Tensor::Scalar(given);
        } else {
          return given;
        }
      },
      parameter);
}

Value AddQuantile(Plan& plan, const Operand& x, std::vector<double> q, bool scalar_q,
                  const QuantileOptions& options) {
  constexpr std::array kMethods = {"linear", "lower", "higher", "nearest", "midpoint"};
  return plan.AddStep("quantile",
                      {{"x", x},
                       {"q", std::move(q)},
                       {"scalar_q", scalar_q},
                       Along(options.axis, options.offsets),
                       {"method", std::string(kMethods.at(static_cast<int>(options.method)))},
                       {"skip_nans", options.skip_nans}});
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

Value Plan::Median(const Operand& x, const MedianOptions& options) {
  return AddStep(
      "median", {{"x", x}, Along(options.axis, options.offsets), {"skip_nans", options.skip_nans}});
}

Value Plan::Quantile(const Operand& x, double q, const QuantileOptions& options) {
  return AddQuantile(*this, x, {q}, /*scalar_q=*/true, options);
}

Value Plan::Quantile(const Operand& x, std::vector<double> q, const QuantileOptions& options) {
  return AddQuantile(*this, x, std::move(q), /*scalar_q=*/false, options);
}

Selected<Value> Plan::Threshold(const Operand& x, const ThresholdOptions& options) {
  std::vector<Argument> arguments = {
      {"x", x}, Along(options.axis, options.offsets), IndexArgument(options.index_dtype)};
  const auto add = [&](std::string_view field, std::string_view round,
                       const std::optional<Parameter>& bound) {
    if (!bound) return;
    arguments.push_back({field, OperandOf(*bound)});
    arguments.push_back({round, std::holds_alternative<double>(*bound)});
  };
  add("low", "round_low", options.low);
  add("high", "round_high", options.high);
  const Value step = AddStep("threshold", arguments);
  return {step, ResultOf(step, "indices"), ResultOf(step, "offsets")};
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

Distinct<Value> Plan::Unique(const Operand& x, const UniqueOptions& options) {
  std::vector<Argument> arguments = {
      {"x", x}, {"unsorted", !options.sorted}, IndexArgument(options.index_dtype)};
  if (options.axis) arguments.push_back({"axis", *options.axis});
  Distinct<Value> distinct{AddStep("unique", arguments)};
  if (options.indices) distinct.indices = ResultOf(distinct.values, "indices");
  if (options.inverse_indices)
    distinct.inverse_indices = ResultOf(distinct.values, "inverse_indices");
  if (options.counts) distinct.counts = ResultOf(distinct.values, "counts");
  return distinct;
}

Groups<Value> Plan::GroupBy(std::vector<Operand> keys, IndexDtype index_dtype) {
  const Value step = AddStep("group_by", {{"keys", std::move(keys)}, IndexArgument(index_dtype)});
  return {step, ResultOf(step, "offsets")};
}

Value Plan::Lookup(const Operand& dictionary, const Operand& x, const LookupOptions& options) {
  return AddStep("lookup", {{"dictionary", dictionary},
                            {"x", x},
                            {"missing", options.missing},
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

}  // namespace riffle
