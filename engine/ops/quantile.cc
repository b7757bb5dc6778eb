// Medians and quantiles: by selection, or by a sort where runs are short, quantiles many or
// elements weighted.

#include <algorithm>
#include <array>
#include <span>

#include "engine/ops/marked.h"
#include "engine/ops/sort.h"

namespace riffle::engine {
namespace {

// Each quantile costs a selection about as much as halving the runs costs a sort. A selection
// also has about as many steps for three quantiles as a whole sort has.
bool IsWorthRanking(const Ranking& ranking, const Backend& backend) {
  if (ranking.queries > 3 && ranking.segments.elements() < backend.step_bound_length())
    return false;
  const int64_t length = ranking.segments.elements() / ranking.segments.count;
  return ranking.queries <= 2 * BitWidth(length / backend.tuning().ranked_length);
}

// Picked zeros all come out positive, which is wrong only if the input has negative ones.
absl::Status RestoreZeros(Context& context, const Quantiles& job) {
  const ElementReader& elements = job.ranking.elements;
  const int64_t count = job.ranking.segments.count * job.ranking.queries;
  const int64_t length = job.ranking.segments.elements();
  if (!context.backend().workspace().dry()) {
    ASSIGN_OR_RETURN(auto found,
                     context.FindFirst(count, HasBits{{job.results.data, elements.type}, 0}));
    if (!found) return absl::OkStatus();
    ASSIGN_OR_RETURN(found, context.FindFirst(length, HasBits{elements, elements.type.sign_bit()}));
    if (!found) return absl::OkStatus();
  }
  return WithUnsigned(elements.type.width, [&]<class Bits>(Bits) -> absl::Status {
    const KeyReader<Bits> keys(elements.data, elements.type.dtype);
    const auto zero = keys.encode(0);
    ASSIGN_OR_RETURN(const Marked negatives,
                     Marked::Where(context, length, KeyIsBetween<Bits>{keys, 0, zero - 1}));
    ASSIGN_OR_RETURN(const Marked zeros,
                     Marked::Where(context, length, KeyIsBetween<Bits>{keys, zero, 0}));
    return context.ForEach(count, RestoreZero{job, negatives.marks(), zeros.marks()});
  });
}

absl::Status ByRanking(Context& context, Quantiles job) {
  Ranking& ranking = job.ranking;
  const int64_t count = ranking.segments.count * ranking.queries;
  Workspace& workspace = context.backend().workspace();
  ASSIGN_OR_RETURN(const Buffer numbers, workspace.AllocateArray<int64_t>(ranking.segments.count));
  ASSIGN_OR_RETURN(const Buffer neighbours, workspace.AllocateArray<Neighbours>(count));
  ranking.numbers = numbers->data<int64_t>();
  ranking.neighbours = neighbours->data<Neighbours>();
  RETURN_IF_ERROR(context.backend().Rank(ranking));
  RETURN_IF_ERROR(context.ForEach(count, QuantileOfRanked{job}));
  const bool picks_floats = Quantiles::Picks(job.method) && job.result_type.is_float();
  return picks_floats ? RestoreZeros(context, job) : absl::OkStatus();
}

absl::Status BySorting(Context& context, Quantiles job, const Tensor& arranged) {
  Ranking& ranking = job.ranking;
  ASSIGN_OR_RETURN(const Sorted sorted,
                   SortSegments(context, arranged, ranking.segments, {arranged.type.dtype},
                                /*wants_values=*/true, std::nullopt));
  ranking.elements.data = sorted.values.data();
  return context.ForEach(ranking.segments.count * ranking.queries, QuantileOfSorted{job});
}

// They have x's shape, or are one row that serves every run.
absl::StatusOr<Tensor> ArrangedWeights(Context& context, const Tensor& weights, const Tensor& x,
                                       const Runs& runs) {
  const int64_t length = runs.segments().length;
  const bool fits = weights.type.shape == x.type.shape || weights.type.shape == Shape{length};
  if (!fits && context.lengths_are_exact()) {
    return Invalid("weights has shape ", ToString(weights.type.shape), "; it must be that of x, ",
                   ToString(x.type.shape), ", or have one for each of the ", length,
                   " places along the axis");
  }
  if (length > WeightedRanking::kLongestSegment)
    return Invalid("the axis has ", length, " elements; with weights the limit is 2^35");
  RETURN_IF_ERROR(CheckReal("weights", weights));
  return weights.type.rank() == 1 ? weights : runs.Arrange(context, weights);
}

absl::Status ByWeight(Context& context, const Quantiles& quantiles, const Tensor& x,
                      const Tensor& arranged, const Tensor& given_weights, const Runs& runs) {
  const Segments& segments = runs.segments();
  ASSIGN_OR_RETURN(const Tensor weights, ArrangedWeights(context, given_weights, x, runs));
  ASSIGN_OR_RETURN(const Sorted sorted,
                   SortSegments(context, arranged, segments, {arranged.type.dtype},
                                /*wants_values=*/true, NarrowestIndexDtype(segments.length)));
  const WeightedRanking::Blocks blocks{segments};
  const int64_t count = blocks.count();
  ASSIGN_OR_RETURN(const Tensor exponents, context.Allocate({Dtype::kUint32, {segments.count}}));
  ASSIGN_OR_RETURN(const Tensor sums, context.Allocate({Dtype::kUint64, {2 * count}}));
  const WeightedRanking job{.blocks = blocks,
                            .elements = ReadElements(arranged),
                            .sorted = ReadElements(sorted.values),
                            .order = ReadIndices(sorted.indices),
                            .weights = ReadElements(weights),
                            .shared = weights.type.elements() < segments.elements(),
                            .exponents = exponents.data<uint32_t>(),
                            .sums = sums.data<uint64_t>()};
  RETURN_IF_ERROR(context.ForEach(segments.count, Fill{WriteElements(exponents), 0}));
  RETURN_IF_ERROR(context.ForEachByTeam(count, segments.elements(), FindGreatestWeight{job}));
  RETURN_IF_ERROR(context.ForEachByTeam(count, segments.elements(), SumSortedWeights{job}));
  RETURN_IF_ERROR(context.RunningSum(sums));
  const int64_t picks = segments.count * quantiles.ranking.queries;
  const int64_t walk = std::min<int64_t>(segments.elements() / segments.count, blocks.kLength);
  RETURN_IF_ERROR(context.ForEachByTeam(picks, picks * walk, PickByWeight{quantiles, job}));
  ASSIGN_OR_RETURN(const auto spoilt,
                   context.FindFirst(segments.count, OutsideInterval{ReadElements(exponents),
                                                                     {0, kBadExponent - 1}}));
  if (!spoilt) return absl::OkStatus();
  RETURN_IF_ERROR(CheckWeights(context, given_weights));
  return Invalid("weights: ", runs.NameOf(*spoilt), " has no positive weight");
}

absl::StatusOr<Results> QuantilesOf(Context& context, const Tensor& x, const v1::Along& along,
                                    std::span<const double> q, Quantiles job, const Shape& q_shape,
                                    const Tensor* weights = nullptr) {
  Shape shape = q_shape;
  RETURN_IF_ERROR(OrderOf(x).status());
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, x.type.shape, along));
  const Segments& segments = runs.segments();
  std::ranges::copy(runs.ShapeWithoutAxis(), std::back_inserter(shape));
  const bool keeps_dtype = Quantiles::Picks(job.method) || KindOf(x.type.dtype) == DtypeKind::kTime;
  ASSIGN_OR_RETURN(
      Tensor results,
      context.Allocate(keeps_dtype ? x.type.WithShape(shape) : TensorType{Dtype::kFloat64, shape}));
  if (results.type.elements() == 0) return Results{std::move(results)};
  job.result_type = ElementType(results.type.dtype);
  job.results = WriteElements(results);
  if (!job.result_type.has_nan()) {
    ASSIGN_OR_RETURN(const auto empty,
                     context.FindFirst(segments.ragged ? segments.count : segments.length == 0,
                                       SegmentIsEmpty{segments}));
    if (empty) {
      return Invalid(segments.ragged ? Text("segment ", *empty) : "the axis", " is empty, and ",
                     x.type.dtype_name(), " has no NaN to give; use the linear or midpoint method");
    }
  }
  ASSIGN_OR_RETURN(const Tensor fractions, context.Constant(q));
  ASSIGN_OR_RETURN(const Tensor arranged, runs.Arrange(context, x));
  job.ranking = {ReadElements(arranged), segments, fractions.data<double>(), std::ssize(q)};
  if (weights != nullptr) {
    RETURN_IF_ERROR(ByWeight(context, job, x, arranged, *weights, runs));
  } else if (IsWorthRanking(job.ranking, context.backend())) {
    RETURN_IF_ERROR(ByRanking(context, job));
  } else {
    RETURN_IF_ERROR(BySorting(context, job, arranged));
  }
  return Results{std::move(results)};
}

absl::StatusOr<Results> Median(Context& context, const v1::Median& step) {
  return QuantilesOf(context, context.operand(step.x()), step.along(), std::array{0.5},
                     {.method = Method::kMedian, .skip_nans = step.skip_nans()}, {});
}

absl::StatusOr<Results> Quantile(Context& context, const v1::Quantile& step) {
  ASSIGN_OR_RETURN(const Method method, Choose<Method>("method", step.method(),
                                                       {"linear", "lower", "higher", "nearest",
                                                        "midpoint", "inverted_cdf"}));
  if (step.has_weights() && method != Method::kInvertedCdf)
    return Invalid("weights need the method 'inverted_cdf'");
  if (step.scalar_q() && step.q_size() != 1)
    return Invalid("q is a scalar, but has ", step.q_size(), " numbers");
  const Shape q_shape(step.scalar_q() ? 0 : 1, step.q_size());
  for (int i = 0; i < step.q_size(); ++i) {
    if (!(step.q(i) >= 0 && step.q(i) <= 1))
      return Invalid(ElementName("q", q_shape, i), " is ", Exactly(step.q(i)),
                     "; it must be from 0 to 1");
  }
  return QuantilesOf(context, context.operand(step.x()), step.along(),
                     std::span(step.q().data(), step.q_size()),
                     {.method = method, .skip_nans = step.skip_nans()}, q_shape,
                     step.has_weights() ? &context.operand(step.weights()) : nullptr);
}

const bool kHasQuantile = Register(Median, {"values"}) && Register(Quantile, {"values"});

}  // namespace
}  // namespace riffle::engine
