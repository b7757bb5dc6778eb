// Factors whose product is an extent: drawn, or repaired from an earlier decision.

#include <array>

#include "engine/ops/arguments.h"
#include "engine/ops/parameters.h"

namespace riffle::engine {
namespace {

constexpr auto kWays = [] {
  constexpr int kRow = DrawTile::kExponents;
  std::array<uint64_t, size_t{kRow} * (DrawTile::kMostParts + 1)> ways{1};
  for (size_t i = kRow; i < ways.size(); ++i)
    ways[i] = ways[i - kRow] + (i % kRow > 0 ? ways[i - 1] : 0);
  return ways;
}();

absl::StatusOr<Results> PerfectTile(Context& context, const v1::PerfectTile& step) {
  if (step.parts() < 1 || step.parts() > DrawTile::kMostParts)
    return Invalid("parts is ", step.parts(), "; it must be from 1 to ", DrawTile::kMostParts);
  const auto parts = static_cast<int>(step.parts());
  Shape rows = RowsOf(context, {&step.extents(), &step.max_innermost(), &step.draws().seed()});
  const Tensor decision = step.has_decision() ? context.operand(step.decision()) : Tensor{};
  if (rows.empty() && decision && decision.type.rank() > 1)
    rows.assign(decision.type.shape.begin(), decision.type.shape.end() - 1);
  const int64_t count = ElementsOf(rows);
  ASSIGN_OR_RETURN(const PerRow extents,
                   ReadParameter(context, "extents", step.extents(), rows,
                                 {{DrawTile::kUnknown, INT32_MAX, /*but_zero=*/true},
                                  "an integer from 1 to 2^31 - 1, or -1 if unknown",
                                  true}));
  if (!extents.given) return Invalid("there are no extents");
  ASSIGN_OR_RETURN(const PerRow most,
                   ReadParameter(context, "max_innermost", step.max_innermost(), rows,
                                 {{.least = 1}, "a positive integer", true}));
  Shape shape = rows;
  shape.push_back(parts);
  ASSIGN_OR_RETURN(Tensor factors, context.Allocate({Dtype::kInt64, shape}));

  if (decision) {
    ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("decision", decision));
    const Shape& given = decision.type.shape;
    if (given != shape && given != Shape{parts} && context.lengths_are_exact())
      return Invalid("decision has shape ", ToString(given), "; it must be ", ToString(shape));
    ASSIGN_OR_RETURN(const auto bad, context.FindFirst(decision.type.elements(),
                                                       FactorIsNotPositive{reader, parts}));
    if (bad) return BadElement(context, "decision", decision, *bad, "a positive factor");
    RETURN_IF_ERROR(
        context.ForEach(count, RepairTile{extents, reader, given.size() == 1 ? 0 : parts, parts,
                                          factors.data<int64_t>()}));
    return Results{std::move(factors)};
  }
  ASSIGN_OR_RETURN(const Seeds seeds, ReadSeeds(context, step.draws(), rows));
  ASSIGN_OR_RETURN(const Tensor ways, context.Constant(std::span<const uint64_t>(kWays).first(
                                          size_t{DrawTile::kExponents} * (parts + 1))));
  ASSIGN_OR_RETURN(const auto bad,
                   context.FindFirst(count, DrawTile{extents, most, parts, ways.data<uint64_t>(),
                                                     seeds, factors.data<int64_t>()}));
  if (bad)
    return Invalid(ElementName("extents", rows, *bad),
                   " is above max_innermost, and there is only one part");
  return Results{std::move(factors)};
}

const bool kHasPerfectTile = Register(PerfectTile, {"factors"});

}  // namespace
}  // namespace riffle::engine
