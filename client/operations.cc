// Each operation as a step of a plan.

#include <array>
#include <utility>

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

template <class T>
Argument IfGiven(std::string_view field, const std::optional<T>& given) {
  if (!given) return {field, std::monostate()};
  if constexpr (std::is_same_v<T, Parameter>) {
    return std::visit([&](const auto& one) { return Argument{field, one}; }, *given);
  } else {
    return {field, *given};
  }
}

std::vector<Argument> WithEncoding(std::vector<Argument> arguments,
                                   const QuantizeOptions& options) {
  arguments.insert(
      arguments.end(),
      {{"encoding.dtype", std::string(NameOf(options.dtype))},
       IfGiven("encoding.scale", options.scale),
       IfGiven("encoding.zero_point", options.zero_point),
       IfGiven("encoding.axis", options.axis),
       IfGiven("encoding.block_size", options.block_size),
       {"encoding.rounding", std::string(options.rounding == Rounding::kAway ? "away" : "even")}});
  return arguments;
}

Value AddQuantile(Plan& plan, const Operand& x, std::vector<double> q, bool scalar_q,
                  const QuantileOptions& options) {
  return plan.AddStep(
      "quantile",
      {{"x", x},
       {"q", std::move(q)},
       {"scalar_q", scalar_q},
       Along(options.axis, options.offsets),
       {"method", std::string(kQuantileMethodNames.at(std::to_underlying(options.method)))},
       {"skip_nans", options.skip_nans},
       IfGiven("weights", options.weights)});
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
  const Value step = AddStep("threshold", {{"x", x},
                                           IfGiven("low", options.low),
                                           IfGiven("high", options.high),
                                           Along(options.axis, options.offsets),
                                           IndexArgument(options.index_dtype)});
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
  Distinct<Value> distinct{AddStep("unique", {{"x", x},
                                              {"unsorted", !options.sorted},
                                              IfGiven("axis", options.axis),
                                              IndexArgument(options.index_dtype)})};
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

Value Plan::RandInt(int64_t low, int64_t high, const Shape& shape, const Draws& draws) {
  // No `greatest` stands for this empty range.
  if (high == INT64_MIN) low = high = 0;
  return AddStep("randint", {{"least", low},
                             {"greatest", high - 1},
                             {"shape", std::vector<int64_t>(shape.begin(), shape.end())},
                             IfGiven("draws.seed", draws.seed),
                             {"draws.stream", draws.stream}});
}

Value Plan::Choice(int64_t n, int64_t k, const Draws& draws, IndexDtype index_dtype) {
  return AddStep("choice", {{"n", n},
                            {"k", k},
                            IfGiven("draws.seed", draws.seed),
                            {"draws.stream", draws.stream},
                            IndexArgument(index_dtype)});
}

Value Plan::Permutation(int64_t n, const Draws& draws, IndexDtype index_dtype) {
  return Choice(n, n, draws, index_dtype);
}

Value Plan::Multinomial(const Operand& weights, const MultinomialOptions& options) {
  return AddStep("multinomial", {{"weights", weights},
                                 {"n", options.n},
                                 {"without_replacement", !options.replace},
                                 IfGiven("offsets", options.offsets),
                                 IfGiven("draws.seed", options.draws.seed),
                                 {"draws.stream", options.draws.stream},
                                 IndexArgument(options.index_dtype)});
}

Value Plan::SampleLogits(const Operand& logits, const LogitsOptions& options) {
  return AddStep("sample_logits", {{"logits", logits},
                                   IfGiven("temperature", options.temperature),
                                   IfGiven("top_k", options.top_k),
                                   IfGiven("top_p", options.top_p),
                                   IfGiven("draws.seed", options.draws.seed),
                                   {"draws.stream", options.draws.stream},
                                   IndexArgument(options.index_dtype)});
}

Value Plan::PerfectTile(const Parameter& extents, const TileOptions& options) {
  return AddStep("perfect_tile", {IfGiven("extents", std::optional(extents)),
                                  {"parts", options.parts},
                                  IfGiven("max_innermost", options.max_innermost),
                                  IfGiven("decision", options.decision),
                                  IfGiven("draws.seed", options.draws.seed),
                                  {"draws.stream", options.draws.stream}});
}

Decided<Value> Plan::Categorical(const Operand& candidates, const Operand& weights,
                                 const CandidateOptions& options) {
  const Value step = AddStep("categorical", {{"candidates", candidates},
                                             {"weights", weights},
                                             IfGiven("decision", options.decision),
                                             IfGiven("draws.seed", options.draws.seed),
                                             {"draws.stream", options.draws.stream}});
  return {step, ResultOf(step, "decision")};
}

Value Plan::Location(const Operand& candidates, const CandidateOptions& options) {
  return AddStep("location", {{"candidates", candidates},
                              IfGiven("decision", options.decision),
                              IfGiven("draws.seed", options.draws.seed),
                              {"draws.stream", options.draws.stream}});
}

Value Plan::Quantize(const Operand& x, const QuantizeOptions& options) {
  return AddStep("quantize", WithEncoding({{"x", x}}, options));
}

Value Plan::Dequantize(const Operand& x) { return AddStep("dequantize", {{"x", x}}); }

Value Plan::Elementwise(std::string_view mode, std::vector<Operand> operands,
                        const QuantizeOptions& options) {
  return AddStep(
      "elementwise",
      WithEncoding({{"mode", std::string(mode)}, {"operands", std::move(operands)}}, options));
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
