// Draws in which every outcome is as likely as any other.

#include "engine/ops/arguments.h"
#include "engine/ops/parameters.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Results> RandInt(Context& context, const v1::RandInt& step) {
  if (step.least() > step.greatest()) {
    return Invalid("the range from ", step.least(), " up to ", step.greatest() + 1,
                   " is empty; high must be above low");
  }
  ASSIGN_OR_RETURN(Tensor integers,
                   context.Allocate({Dtype::kInt64, {step.shape().begin(), step.shape().end()}}));
  Shape rows = integers.type.shape;
  int64_t row_length = 1;
  if (!rows.empty() && RowsOf(context, {&step.draws().seed()}) != rows) {
    row_length = rows.back();
    rows.pop_back();
  }
  ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), rows));
  const DrawIntegers draw{{{ElementsOf(rows), row_length}},
                          seeds,
                          step.least(),
                          static_cast<uint64_t>(step.greatest()) - step.least() + 1,
                          integers.data<uint64_t>()};
  RETURN_IF_ERROR(
      context.ForEachByTeam(draw.stretches.count(), integers.type.elements() / 2, draw));
  return Results{std::move(integers)};
}

absl::StatusOr<Results> Choice(Context& context, const v1::Choice& step) {
  const int64_t n = step.n();
  const int64_t k = step.k();
  if (n < 0) return Invalid("n is ", n, "; it must not be negative");
  if (k < 0 || k > n) return Invalid("k is ", k, "; it must be from 0 to n, ", n);
  Shape shape = RowsOf(context, {&step.draws().seed()});
  const int64_t rows = ElementsOf(shape);
  ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), shape));
  ASSIGN_OR_RETURN(const Dtype dtype, IndexDtype(step.int32_indices(), n));
  shape.push_back(k);
  ASSIGN_OR_RETURN(Tensor chosen, context.Allocate({dtype, shape}));
  if (n <= ShuffleFew::kMostItems) {
    RETURN_IF_ERROR(context.ForEach(
        rows, ShuffleFew{seeds, static_cast<int>(n), static_cast<int>(k), WriteIndices(chosen)}));
    return Results{std::move(chosen)};
  }
  const int64_t key_blocks = rows * Feistel::kKeyBlocks;
  ASSIGN_OR_RETURN(const Buffer keys,
                   context.backend().workspace().AllocateArray<RandomBits>(key_blocks));
  RETURN_IF_ERROR(context.ForEach(key_blocks, DrawFeistelKeys{seeds, keys->data<RandomBits>()}));
  const ShuffleMany shuffle{
      {{rows, k}}, Feistel(n), keys->data<RandomBits>(), WriteIndices(chosen)};
  RETURN_IF_ERROR(context.ForEachByTeam(shuffle.stretches.count(), rows * k, shuffle));
  return Results{std::move(chosen)};
}

absl::StatusOr<Results> Location(Context& context, const v1::Location& step) {
  const Tensor& candidates = context.operand(step.candidates());
  ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("candidates", candidates));
  RETURN_IF_ERROR(CheckOneAxis("candidates", candidates));
  const int64_t count = candidates.type.elements();
  if (candidates.type.dtype == Dtype::kUint64)
    RETURN_IF_ERROR(
        CheckElements(context, "candidates", candidates, {0, 0x1p63 - 1024}, "an int64"));
  ASSIGN_OR_RETURN(const auto bad, context.FindFirst(count, DoesNotRise{reader}));
  if (bad)
    return Invalid("candidates[", *bad, "] is not above the one before it; they must ascend");

  const Shape rows = RowsOf(context, {&step.decision(), &step.draws().seed()});
  ASSIGN_OR_RETURN(const PerRow decisions, ReadParameter(context, "decision", step.decision(), rows,
                                                         {{}, "an integer", true}));
  if (count == 0 && !decisions.given) return Invalid("there are no candidates to draw from");
  ASSIGN_OR_RETURN(const Seeds seeds,
                   decisions.given ? Seeds{} : ReadSeeds(context, step.draws(), rows));
  ASSIGN_OR_RETURN(Tensor locations, context.Allocate({Dtype::kInt64, rows}));
  RETURN_IF_ERROR(context.ForEach(ElementsOf(rows), ChooseLocation{seeds, reader, count, decisions,
                                                                   locations.data<int64_t>()}));
  return Results{std::move(locations)};
}

const bool kHasUniformDraws = Register(RandInt, {"values"}) && Register(Choice, {"indices"}) &&
                              Register(Location, {"values"});

}  // namespace
}  // namespace riffle::engine
