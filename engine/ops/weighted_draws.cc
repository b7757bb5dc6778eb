// multinomial and categorical.

#include "engine/ops/weighted_draws.h"

#include "engine/ops/gather.h"
#include "engine/ops/parameters.h"

namespace riffle::engine {
namespace {

// Up to here, 32-bit keys tie too seldom to matter.
constexpr int64_t kMostForShortKeys = 256;

// For a run from which n cannot be drawn.
absl::Status Explain(Context& context, const Tensor& weights, const Runs& runs, int64_t run,
                     int64_t needed) {
  RETURN_IF_ERROR(CheckWeights(context, weights));
  if (needed == 1) return Invalid("weights: ", runs.NameOf(run), " has no positive weight");
  return Invalid("weights: ", runs.NameOf(run), " has fewer than ", needed,
                 " positive weights, so that many cannot be drawn without replacement");
}

template <class Real>
absl::StatusOr<std::optional<int64_t>> DrawFromBlocks(Context& context, const Real* weights,
                                                      const Segments& segments, const Seeds& seeds,
                                                      int64_t rows, const Tensor& drawn) {
  const int64_t draws = drawn.type.elements();
  if (draws == rows && rows == segments.count && !segments.ragged &&
      segments.length <= DrawFromFew<Real>::kMostWeights && context.lengths_are_exact()) {
    return context.FindFirst(rows, DrawFromFew<Real>{weights, static_cast<int>(segments.length),
                                                     seeds, WriteIndices(drawn)});
  }
  const Blocks blocks{segments};
  const int64_t count = blocks.count();
  Workspace& workspace = context.backend().workspace();
  ASSIGN_OR_RETURN(const Buffer exponents, workspace.AllocateArray<uint32_t>(count));
  ASSIGN_OR_RETURN(const Buffer sums, workspace.AllocateArray<uint64_t>(count));
  ASSIGN_OR_RETURN(const Tensor running, context.Allocate({Dtype::kUint64, {count}}));
  ASSIGN_OR_RETURN(const Tensor row_exponents,
                   context.Allocate({Dtype::kUint32, {segments.count}}));
  const BlockTotals totals{blocks, exponents->data<uint32_t>(), sums->data<uint64_t>(),
                           row_exponents.data<uint32_t>(), running.data<uint64_t>()};
  RETURN_IF_ERROR(context.ForEach(segments.count, Fill{WriteElements(row_exponents), 0}));
  RETURN_IF_ERROR(
      context.ForEachByTeam(count, segments.elements(), WeighBlock<Real>{weights, totals}));
  RETURN_IF_ERROR(context.ForEach(count, RescaleBlock{totals}));
  RETURN_IF_ERROR(context.RunningSum(running));

  DrawByWeight<Real> draw{weights, totals, nullptr, seeds, draws / rows, WriteIndices(drawn)};
  Buffer in_blocks;
  if (draws > 2 * count) {
    ASSIGN_OR_RETURN(in_blocks, workspace.AllocateArray<uint64_t>(segments.elements()));
    RETURN_IF_ERROR(context.ForEach(
        count, RunThroughBlock<Real>{weights, totals, in_blocks->data<uint64_t>()}));
    draw.running_in_blocks = in_blocks->data<uint64_t>();
  }
  return context.FindFirst(std::max(draws, rows), draw);
}

absl::StatusOr<Tensor> DrawWithoutReplacement(Context& context, const Tensor& weights,
                                              const Runs& runs, const Seeds& seeds, int64_t n,
                                              Dtype index_dtype) {
  const Segments& segments = runs.segments();
  if (n > segments.length && segments.count > 0)
    return Invalid("n is ", n, ", but there are only ", segments.length,
                   " weights to draw from without replacement");
  if (n == 0) {
    RETURN_IF_ERROR(CheckWeights(context, weights));
    return context.Allocate({index_dtype, {0}});
  }
  const bool short_keys = n <= kMostForShortKeys;
  ASSIGN_OR_RETURN(
      const Tensor keys,
      context.Allocate({short_keys ? Dtype::kUint32 : Dtype::kUint64, weights.type.shape}));
  RETURN_IF_ERROR(WithReals(context, "weights", weights, [&]<class Real>(const Real* reals) {
    const Stretches stretches{segments};
    const auto draw = [&](const TeamAction& action) {
      return context.ForEachByTeam(stretches.count(), segments.elements(), action);
    };
    if (short_keys)
      return draw(DrawWaitingTimes<Real, float>{reals, stretches, seeds, keys.data<uint32_t>()});
    return draw(DrawWaitingTimes<Real, double>{reals, stretches, seeds, keys.data<uint64_t>()});
  }));
  ASSIGN_OR_RETURN(const FirstK winners,
                   FirstK::Of(context, keys, segments, {keys.type.dtype}, n, index_dtype));
  ASSIGN_OR_RETURN(
      const auto spoilt,
      context.FindFirst(segments.count, RaceIsSpoilt{segments, ReadElements(winners.values), n}));
  if (spoilt) return Explain(context, weights, runs, *spoilt, n);
  return winners.indices;
}

absl::StatusOr<Results> Multinomial(Context& context, const v1::Multinomial& step) {
  const Tensor& weights = context.operand(step.weights());
  if (step.n() < 0) return Invalid("n is ", step.n(), "; it must not be negative");
  v1::Along along;
  if (step.has_offsets()) *along.mutable_offsets() = step.offsets();
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, weights.type.shape, along));
  ASSIGN_OR_RETURN(const Dtype dtype, IndexDtype(step.int32_indices(), runs.segments().length));
  Shape shape = runs.ShapeWithoutAxis();
  ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), shape));
  shape.push_back(step.n());
  RETURN_IF_ERROR(Within(TensorType{dtype, shape}.Validate(), "the result"));
  Tensor drawn;
  if (step.without_replacement()) {
    ASSIGN_OR_RETURN(drawn, DrawWithoutReplacement(context, weights, runs, seeds, step.n(), dtype));
  } else {
    ASSIGN_OR_RETURN(drawn, context.Allocate({dtype, shape}));
    RETURN_IF_ERROR(
        DrawWithReplacement(context, weights, runs, seeds, runs.segments().count, drawn));
  }
  return Results{drawn.Reshaped(shape)};
}

absl::StatusOr<Results> Categorical(Context& context, const v1::Categorical& step) {
  const Tensor& candidates = context.operand(step.candidates());
  const Tensor& weights = context.operand(step.weights());
  RETURN_IF_ERROR(CheckOneAxis("candidates", candidates));
  ASSIGN_OR_RETURN(const Runs runs, Runs::Of(context, weights.type.shape, {}));
  const int64_t count = candidates.type.elements();
  if (runs.segments().length != count && context.lengths_are_exact())
    return Invalid("weights has shape ", ToString(weights.type.shape), ", but there are ", count,
                   " candidates");
  const Shape rows = weights.type.rank() > 1
                         ? runs.ShapeWithoutAxis()
                         : RowsOf(context, {&step.decision(), &step.draws().seed()});
  const std::string positions = Text("an integer from 0 to ", count - 1);
  ASSIGN_OR_RETURN(const PerRow replayed,
                   ReadParameter(context, "decision", step.decision(), rows,
                                 {{0, static_cast<double>(count - 1)}, positions, true}));
  ASSIGN_OR_RETURN(Tensor decisions, context.Allocate({Dtype::kInt64, rows}));
  if (replayed.given) {
    RETURN_IF_ERROR(
        context.ForEach(ElementsOf(rows), SpreadInteger{replayed, decisions.data<int64_t>()}));
  } else {
    ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), rows));
    RETURN_IF_ERROR(
        DrawWithReplacement(context, weights, runs, seeds, ElementsOf(rows), decisions));
  }
  ASSIGN_OR_RETURN(Tensor values, TakeSlices(context, candidates, decisions, {.length = count}));
  return Results{std::move(values), std::move(decisions)};
}

const bool kHasWeightedDraws =
    Register(Multinomial, {"indices"}) && Register(Categorical, {"value", "decision"});

}  // namespace

absl::Status DrawWithReplacement(Context& context, const Tensor& weights, const Runs& runs,
                                 const Seeds& seeds, int64_t rows, const Tensor& drawn) {
  return WithReals(context, "weights", weights, [&](const auto* reals) -> absl::Status {
    if (rows == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto spoilt,
                     DrawFromBlocks(context, reals, runs.segments(), seeds, rows, drawn));
    if (!spoilt) return absl::OkStatus();
    return Explain(context, weights, runs,
                   *spoilt / std::max<int64_t>(drawn.type.elements() / rows, 1), 1);
  });
}

absl::StatusOr<FirstK> FirstK::Of(Context& context, const Tensor& x, const Segments& segments,
                                  KeyOrder order, int64_t k, Dtype index_dtype) {
  FirstK first;
  ASSIGN_OR_RETURN(first.values, context.Allocate(x.type.WithShape({segments.count, k})));
  ASSIGN_OR_RETURN(first.indices, context.Allocate({index_dtype, {segments.count, k}}));
  if (segments.count == 0) return first;
  RETURN_IF_ERROR(context.backend().Select({.keys = x.data(),
                                            .order = order,
                                            .segments = segments,
                                            .k = k,
                                            .outputs = {.count = segments.count, .length = k},
                                            .values = first.values.data(),
                                            .indices = WriteIndices(first.indices)}));
  return first;
}

}  // namespace riffle::engine
