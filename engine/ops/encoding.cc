#include "engine/ops/encoding.h"

#include "engine/ops/arguments.h"
#include "engine/ops/parameters.h"

namespace riffle::engine {
namespace {

// Slices whose runs are shorter than this are ranged as columns.
constexpr int64_t kLeastRun = 16;

AxisSplit SplitOf(const TensorType& type) {
  const std::optional<int64_t> axis = type.quantization.value_or(Quantization{}).axis;
  return axis ? *SplitAt(type.shape, *axis) : AxisSplit{.length = 1, .inner = type.elements()};
}

Grouping GroupingOf(const TensorType& type) {
  if (QuantizedLayout(type).scale_count == 1 || type.elements() == 0) return {};
  const AxisSplit split = SplitOf(type);
  const int64_t block =
      std::min(type.quantization.value_or(Quantization{}).block_size, split.length);
  if (block == 0 && split.outer == 1 && split.inner > 1)
    return {.kind = Grouping::kRuns, .block = Divisor(split.inner)};
  if (block == 0) return {Grouping::kSlices, Divisor(split.length), Divisor(split.inner)};
  const bool even = split.inner == 1 && split.length % block == 0;
  return {even ? Grouping::kRuns : Grouping::kBlocks, Divisor(split.length), Divisor(split.inner),
          Divisor(block), CeilDiv(split.length, block)};
}

Scales ScalesOf(const Tensor& x) {
  const QuantizedLayout layout(x.type);
  const auto at = [&](int64_t offset) { return x.data() == nullptr ? nullptr : x.data() + offset; };
  return {CodeType(x.type.dtype),
          reinterpret_cast<float*>(at(layout.scales_at)),
          {at(layout.zero_points_at), WidthOf(layout.zero_point_dtype)}};
}

absl::Status FindReaches(Context& context, const Tensor& numbers, const TensorType& type,
                         Reach* reaches) {
  const int64_t count = type.elements();
  if (count == 0) return absl::OkStatus();
  const Grouping grouping = GroupingOf(type);
  const AxisSplit split = SplitOf(type);
  const auto along = [&](int64_t line, int64_t run) {
    const RangeAlong range{
        numbers.data<float>(),       grouping, line, run, Divisor(CeilDiv(run, RangeAlong::kPiece)),
        Divisor(CeilDiv(line, run)), reaches};
    // A thread reads four at a time, so it suits longer runs than is usual.
    return context.ForEachByTeam(
        count / line * range.runs_a_line.value() * range.pieces_a_run.value(),
        run < 128 ? count / 16 : count, range);
  };
  const auto down = [&](int64_t rows, int64_t columns, int64_t run) {
    const RangeDown range{numbers.data<float>(),
                          grouping,
                          rows,
                          columns,
                          run,
                          Divisor(CeilDiv(columns, RangeDown::kColumns)),
                          Divisor(CeilDiv(run, RangeDown::kRows)),
                          Divisor(CeilDiv(rows, run)),
                          reaches};
    return context.ForEachByTeam(count / rows / columns * range.runs.value() *
                                     range.pieces_a_run.value() * range.bands.value(),
                                 count, range);
  };
  const int64_t block = grouping.block.value();
  switch (grouping.kind) {
    case Grouping::kWhole:
      return along(count, count);
    case Grouping::kRuns:
      return along(block, block);
    case Grouping::kSlices:
      if (split.inner >= kLeastRun) return along(split.inner, split.inner);
      return down(split.outer, split.length * split.inner, split.outer);
    default:
      return split.inner == 1 ? along(split.length, block) : down(split.length, split.inner, block);
  }
}

}  // namespace

Side SideOf(const Tensor& x, const Shape& shape) {
  Side side{.type = CodeType(x.type.dtype), .count = x.type.elements(), .codes = x.data()};
  if (x.type.quantization) {
    const Scales scales = ScalesOf(x);
    side.scale_count = QuantizedLayout(x.type).scale_count;
    side.scales = scales.scales;
    side.zero_points = scales.zero_points.data;
    side.grouping = GroupingOf(x.type);
  }
  int64_t stride = 1;
  for (int back = 1; back <= std::ssize(shape); ++back) {
    const int64_t length = back <= x.type.rank() ? x.type.shape[x.type.rank() - back] : 1;
    side.broadcast.AddOuter(shape[shape.size() - back], length == 1 ? 0 : stride);
    stride *= length;
  }
  return side;
}

absl::Status CheckScales(Context& context, std::string_view name, const Tensor& x) {
  if (context.backend().workspace().dry() || x.buffer->has_valid_scales) return absl::OkStatus();
  const QuantizedLayout layout(x.type);
  const Scales scales = ScalesOf(x);
  ASSIGN_OR_RETURN(const auto bad, context.FindFirst(layout.scale_count, ScaleIsBad{scales}));
  x.buffer->has_valid_scales = !bad;
  if (!bad) return absl::OkStatus();
  return Invalid(name, ": ", ElementName("scale", layout.scale_shape, *bad), " must be ",
                 kGoodScale, ", and its zero point ", scales.type.Describe());
}

absl::StatusOr<Tensor> AllocateEncoded(Context& context, const v1::Encoding& encoding,
                                       const TensorType& type, const Tensor& numbers) {
  const QuantizedLayout layout(type);
  const CodeType code(type.dtype);
  ASSIGN_OR_RETURN(const PerRow scale,
                   ReadParameter(context, "scale", encoding.scale(), layout.scale_shape,
                                 {{kLeastScale, kGreatestScale}, kGoodScale}));
  const std::string codes = code.Describe();
  ASSIGN_OR_RETURN(
      const PerRow zero_point,
      ReadParameter(
          context, "zero_point", encoding.zero_point(), layout.scale_shape,
          {{static_cast<double>(code.least), static_cast<double>(code.greatest)}, codes, true}));
  ASSIGN_OR_RETURN(Tensor encoded, context.Allocate(type));
  encoded.buffer->has_valid_scales = true;
  if (scale.given) {
    RETURN_IF_ERROR(
        context.ForEach(layout.scale_count, SetScale{scale, zero_point, ScalesOf(encoded)}));
    return encoded;
  }
  static_assert(sizeof(Reach) == sizeof(uint64_t));
  ASSIGN_OR_RETURN(const Tensor reaches, context.Allocate({Dtype::kUint64, {layout.scale_count}}));
  RETURN_IF_ERROR(context.ForEach(layout.scale_count, Fill{WriteElements(reaches), 0}));
  RETURN_IF_ERROR(FindReaches(context, numbers, type, reaches.data<Reach>()));
  RETURN_IF_ERROR(context.ForEach(layout.scale_count,
                                  FitScale{reaches.data<Reach>(), zero_point, ScalesOf(encoded)}));
  return encoded;
}

}  // namespace riffle::engine
