// Medians and quantiles: by selection, or by a sort where runs are short or quantiles many.

#include <algorithm>
#include <array>
#include <span>

#include "engine/ops/marked.h"
#include "engine/ops/sort.h"

namespace riffle::engine {
namespace {

// Each quantile costs a selection about as much as halving the runs costs a sort.
bool IsWorthRanking(const Ranking& ranking, const Tuning& tuning) {
  const int64_t length = ranking.segments.elements() / ranking.segments.count;
  return ranking.queries <= 2 * BitWidth(length / tuning.ranked_length);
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

absl::Status BySorting(Context& context, Quantiles job) {
  Ranking& ranking = job.ranking;
  const Dtype dtype = ranking.elements.type.dtype;
  ASSIGN_OR_RETURN(const Tensor sorted, context.Allocate({dtype, {ranking.segments.elements()}}));
  if (ranking.segments.elements() > 0) {
    RETURN_IF_ERROR(context.backend().Sort({.keys = ranking.elements.data,
                                            .order = {dtype},
                                            .segments = ranking.segments,
                                            .wants_values = true,
                                            .values = sorted.data()}));
  }
  ranking.elements.data = sorted.data();
  return context.ForEach(ranking.segments.count * ranking.queries, QuantileOfSorted{job});
}

absl::StatusOr<Results> QuantilesOf(Context& context, const Tensor& x, const v1::Along& along,
                                    std::span<const double> q, Quantiles job,
                                    const Shape& q_shape) {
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
  RETURN_IF_ERROR(IsWorthRanking(job.ranking, context.backend().tuning())
                      ? ByRanking(context, job)
                      : BySorting(context, job));
  return Results{std::move(results)};
}

absl::StatusOr<Results> Median(Context& context, const v1::Median& step) {
  return QuantilesOf(context, context.operand(step.x()), step.along(), std::array{0.5},
                     {.method = Method::kMedian, .skip_nans = step.skip_nans()}, {});
}

absl::StatusOr<Results> Quantile(Context& context, const v1::Quantile& step) {
  ASSIGN_OR_RETURN(const Method method,
                   Choose<Method>("method", step.method(),
                                  {"linear", "lower", "higher", "nearest", "midpoint"}));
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
                     {.method = method, .skip_nans = step.skip_nans()}, q_shape);
}

const bool kRegistered = Register(Median, {"values"}) && Register(Quantile, {"values"});

}  // namespace
}  // namespace riffle::engine
