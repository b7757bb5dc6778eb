// One draw from each row of logits, after temperature, top-k and top-p.

#include <bit>
#include <cmath>

#include "engine/ops/parameters.h"
#include "engine/ops/weighted_draws.h"

namespace riffle::engine {
namespace {

// The greatest top_k of any row.
absl::StatusOr<int64_t> MostKept(Context& context, const v1::Parameter& given, const PerRow& top_k,
                                 const Segments& rows) {
  const auto length = static_cast<double>(rows.length);
  if (!given.has_per_row()) return static_cast<int64_t>(std::min(top_k.Or(length, 0), length));
  if (rows.length > UINT32_MAX) return rows.length;
  ASSIGN_OR_RETURN(const Tensor greatest, context.Allocate({Dtype::kInt64, {1}}));
  RETURN_IF_ERROR(context.ForEach(1, Fill{WriteElements(greatest), 0}));
  RETURN_IF_ERROR(
      context.ForEach(rows.count, RaiseToGreatest{top_k, length, greatest.data<uint32_t>()}));
  return context.ReadSize(greatest, 0, rows.length);
}

absl::Status Explain(Context& context, const Tensor& logits, const Runs& runs, int64_t row) {
  RETURN_IF_ERROR(
      CheckElements(context, "logits", logits, {.least = -INFINITY}, "finite, or -inf"));
  return Invalid("logits: ", runs.NameOf(row), " is all -inf, so nothing can be drawn");
}

absl::StatusOr<Results> SampleLogits(Context& context, const v1::SampleLogits& step) {
  const Tensor& logits = context.operand(step.logits());
  RETURN_IF_ERROR(CheckReal("logits", logits));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, logits.type.shape, {}));
  const Segments& segments = runs.segments();
  const Shape rows = runs.ShapeWithoutAxis();
  ASSIGN_OR_RETURN(const PerRow temperature,
                   ReadParameter(context, "temperature", step.temperature(), rows,
                                 {{.least = 0}, "finite, and not negative"}));
  ASSIGN_OR_RETURN(const PerRow top_k, ReadParameter(context, "top_k", step.top_k(), rows,
                                                     {{.least = 1}, "a positive integer", true}));
  ASSIGN_OR_RETURN(const PerRow top_p,
                   ReadParameter(context, "top_p", step.top_p(), rows,
                                 {{0, 1, /*but_zero=*/true}, "above 0, and at most 1"}));
  ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), rows));
  ASSIGN_OR_RETURN(const Dtype dtype, IndexDtype(step.int32_indices(), segments.length));
  ASSIGN_OR_RETURN(Tensor drawn, context.Allocate({dtype, rows}));
  if (segments.count == 0) return Results{std::move(drawn)};
  if (segments.length == 0)
    return Invalid("logits has shape ", ToString(logits.type.shape), ", so nothing can be drawn");

  const bool greedy = !step.temperature().has_per_row() && temperature.Or(1, 0) == 0;
  const bool filters = top_k.given || top_p.given;
  ASSIGN_OR_RETURN(const int64_t k,
                   filters && !greedy ? MostKept(context, step.top_k(), top_k, segments) : 1);
  ASSIGN_OR_RETURN(const FirstK first,
                   FirstK::Of(context, logits, segments,
                              {logits.type.dtype, /*descending=*/true, /*nans_first=*/true}, k,
                              NarrowestIndexDtype(segments.length)));
  const BestLogits best{ReadElements(first.values), ReadIndices(first.indices), k, temperature};
  if (filters || greedy) {
    const int64_t count = segments.count * k;
    ASSIGN_OR_RETURN(const Tensor masses, context.Allocate({Dtype::kUint64, {count}}));
    const double scale = std::ldexp(1.0, 63 - BitWidth<uint64_t>(segments.length));
    RETURN_IF_ERROR(context.ForEach(count, WeighBestLogit{best, scale, masses.data<uint64_t>()}));
    RETURN_IF_ERROR(context.RunningSum(masses));
    ASSIGN_OR_RETURN(
        const auto spoilt,
        context.FindFirst(segments.count, DrawFromBest{best, masses.data<uint64_t>(), top_k, top_p,
                                                       seeds, WriteIndices(drawn)}));
    if (spoilt) return Explain(context, logits, runs, *spoilt);
    return Results{std::move(drawn)};
  }
  ASSIGN_OR_RETURN(const auto spoilt, context.FindFirst(segments.count, LogitsAreSpoilt{best}));
  if (spoilt) return Explain(context, logits, runs, *spoilt);
  ASSIGN_OR_RETURN(const Tensor weights, context.Allocate({Dtype::kFloat32, logits.type.shape}));
  RETURN_IF_ERROR(WithReals(context, "logits", logits, [&]<class Real>(const Real* reals) {
    const Stretches stretches{segments};
    return context.ForEachByTeam(stretches.count(), segments.elements(),
                                 WeighLogits<Real>{reals, stretches, best, weights.data<float>()});
  }));
  RETURN_IF_ERROR(DrawWithReplacement(context, weights, runs, seeds, segments.count, drawn));
  return Results{std::move(drawn)};
}

const bool kHasSampleLogits = Register(SampleLogits, {"indices"});

}  // namespace
}  // namespace riffle::engine
