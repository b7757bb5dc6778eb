// Each operation as a call of its own.

#include <tuple>

#include "proto/status.h"
#include "riffle/client.h"

namespace riffle {
namespace {

template <class T>
auto FieldsOf(Selected<T>& r) {
  return std::tie(r.values, r.indices, r.offsets);
}
template <class T>
auto FieldsOf(Keyed<T>& r) {
  return std::tie(r.keys, r.values);
}
template <class T>
auto FieldsOf(Distinct<T>& r) {
  return std::tie(r.values, r.indices, r.inverse_indices, r.counts);
}
template <class T>
auto FieldsOf(Groups<T>& r) {
  return std::tie(r.order, r.offsets);
}
template <class T>
auto FieldsOf(Decided<T>& r) {
  return std::tie(r.value, r.decision);
}

// Computes each of a step's results that is there.
template <template <class> class Results>
absl::StatusOr<Results<Tensor>> RunAll(const Client& client, const Plan& plan,
                                       Results<Value> results) {
  const auto wanted =
      std::apply([](auto&... values) { return std::array{std::optional<Value>(values)...}; },
                 FieldsOf(results));
  std::vector<Output> outputs;
  for (const std::optional<Value>& value : wanted) {
    if (value) outputs.emplace_back(*value);
  }
  ASSIGN_OR_RETURN(std::vector<Tensor> tensors, client.Run(plan, outputs));
  auto value = wanted.begin();
  auto tensor = tensors.begin();
  const auto fill = [&](auto& field) {
    if (*value++) field = std::move(*tensor++);
  };
  Results<Tensor> computed;
  std::apply([&](auto&... fields) { (fill(fields), ...); }, FieldsOf(computed));
  return computed;
}

}  // namespace

absl::StatusOr<Selected<Tensor>> Client::TopK(const Tensor& x, const TopKOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.TopK(x, options));
}

absl::StatusOr<Selected<Tensor>> Client::Kth(const Tensor& x, const KthOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.Kth(x, options));
}

absl::StatusOr<Tensor> Client::Median(const Tensor& x, const MedianOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Median(x, options));
}

absl::StatusOr<Tensor> Client::Quantile(const Tensor& x, double q,
                                        const QuantileOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Quantile(x, q, options));
}

absl::StatusOr<Tensor> Client::Quantile(const Tensor& x, std::vector<double> q,
                                        const QuantileOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Quantile(x, std::move(q), options));
}

absl::StatusOr<Selected<Tensor>> Client::Threshold(const Tensor& x,
                                                   const ThresholdOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.Threshold(x, options));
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
  return RunAll(*this, plan, plan.Sort(x, options));
}

absl::StatusOr<Keyed<Tensor>> Client::SortByKey(const Tensor& keys, const Tensor& values,
                                                const SortOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.SortByKey(keys, values, options));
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

absl::StatusOr<Distinct<Tensor>> Client::Unique(const Tensor& x,
                                                const UniqueOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.Unique(x, options));
}

absl::StatusOr<Groups<Tensor>> Client::GroupBy(const std::vector<Tensor>& keys,
                                               IndexDtype index_dtype) const {
  Plan plan;
  return RunAll(*this, plan, plan.GroupBy({keys.begin(), keys.end()}, index_dtype));
}

absl::StatusOr<Tensor> Client::Lookup(const Tensor& dictionary, const Tensor& x,
                                      const LookupOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Lookup(dictionary, x, options));
}

absl::StatusOr<Tensor> Client::RandInt(int64_t low, int64_t high, const Shape& shape,
                                       const Draws& draws) const {
  Plan plan;
  return RunOne(plan, plan.RandInt(low, high, shape, draws));
}

absl::StatusOr<Tensor> Client::Choice(int64_t n, int64_t k, const Draws& draws,
                                      IndexDtype index_dtype) const {
  Plan plan;
  return RunOne(plan, plan.Choice(n, k, draws, index_dtype));
}

absl::StatusOr<Tensor> Client::Permutation(int64_t n, const Draws& draws,
                                           IndexDtype index_dtype) const {
  Plan plan;
  return RunOne(plan, plan.Permutation(n, draws, index_dtype));
}

absl::StatusOr<Tensor> Client::Multinomial(const Tensor& weights,
                                           const MultinomialOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Multinomial(weights, options));
}

absl::StatusOr<Tensor> Client::SampleLogits(const Tensor& logits,
                                            const LogitsOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.SampleLogits(logits, options));
}

absl::StatusOr<Tensor> Client::PerfectTile(const Parameter& extents,
                                           const TileOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.PerfectTile(extents, options));
}

absl::StatusOr<Decided<Tensor>> Client::Categorical(const Tensor& candidates, const Tensor& weights,
                                                    const CandidateOptions& options) const {
  Plan plan;
  return RunAll(*this, plan, plan.Categorical(candidates, weights, options));
}

absl::StatusOr<Tensor> Client::Location(const Tensor& candidates,
                                        const CandidateOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Location(candidates, options));
}

absl::StatusOr<Tensor> Client::Quantize(const Tensor& x, const QuantizeOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Quantize(x, options));
}

absl::StatusOr<Tensor> Client::Dequantize(const Tensor& x) const {
  Plan plan;
  return RunOne(plan, plan.Dequantize(x));
}

absl::StatusOr<Tensor> Client::Elementwise(std::string_view mode,
                                           const std::vector<Tensor>& operands,
                                           const QuantizeOptions& options) const {
  Plan plan;
  return RunOne(plan, plan.Elementwise(mode, {operands.begin(), operands.end()}, options));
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
