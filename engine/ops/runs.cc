#include "engine/ops/runs.h"

#include "proto/status.h"

namespace riffle::engine {
namespace {

absl::Status DescribeBadOffset(Context& context, const Tensor& offsets, int64_t position,
                               int64_t length) {
  ASSIGN_OR_RETURN(const std::string value, NumberAt(context, offsets, position));
  std::string after;
  if (position > 0) {
    ASSIGN_OR_RETURN(const std::string previous, NumberAt(context, offsets, position - 1));
    after = Text(", after ", previous);
  }
  return Invalid("offsets[", position, "] is ", value, after,
                 "; offsets must start at 0, never decrease, and end at the length, ", length);
}

}  // namespace

absl::StatusOr<Tensor> Transposed(Context& context, const Tensor& x, int64_t outer, int64_t rows,
                                  int64_t columns) {
  if (!x || rows == 1 || columns == 1 || x.type.elements() == 0) return x;
  ASSIGN_OR_RETURN(Tensor transposed, context.Allocate(x.type));
  RETURN_IF_ERROR(context.backend().Transpose(
      {x.data(), outer, rows, columns, WidthOf(x.type.dtype), transposed.data()}));
  return transposed;
}

absl::StatusOr<Runs> Runs::Of(Context& context, const Shape& shape, const v1::Along& along) {
  Runs runs;
  runs.shape_ = along.flat() ? Shape{ElementsOf(shape)} : shape;
  if (along.has_offsets() && shape.size() != 1) {
    return Invalid("offsets split a 1-D input, but its shape is ", ToString(shape));
  }
  ASSIGN_OR_RETURN(runs.split_, SplitAt(runs.shape_, along.has_axis() ? along.axis() : -1));
  runs.segments_ = {.count = runs.split_.outer * runs.split_.inner, .length = runs.split_.length};
  if (along.has_offsets()) {
    RETURN_IF_ERROR(runs.SplitByOffsets(context, context.operand(along.offsets())));
  }
  return runs;
}

absl::Status Runs::SplitByOffsets(Context& context, const Tensor& offsets) {
  ASSIGN_OR_RETURN(const IntegerReader reader, ReadIntegers("offsets", offsets));
  const int64_t count = offsets.type.elements();
  if (offsets.type.rank() != 1 || count == 0) {
    return Invalid("offsets has shape ", ToString(offsets.type.shape),
                   "; it must be 1-D, with one more position than there are segments");
  }
  ASSIGN_OR_RETURN(const std::optional<int64_t> bad,
                   context.FindFirst(count, OffsetOutOfLine{reader, count, split_.length}));
  if (bad) return DescribeBadOffset(context, offsets, *bad, split_.length);

  offsets_ = offsets;
  if (reader.width != sizeof(int64_t)) {
    ASSIGN_OR_RETURN(offsets_, context.Allocate({Dtype::kInt64, {count}}));
    RETURN_IF_ERROR(context.ForEach(count, WidenIntegers{reader, offsets_.data<int64_t>()}));
  }
  segments_ = Segments::Ragged(count - 1, split_.length, offsets_.data<int64_t>());
  return absl::OkStatus();
}

Shape Runs::ShapeWith(int64_t length) const {
  Shape shape = shape_;
  shape[split_.axis] = length;
  return shape;
}

Shape Runs::ShapeWithoutAxis() const {
  if (segments_.ragged) return {segments_.count};
  Shape shape = shape_;
  shape.erase(shape.begin() + split_.axis);
  return shape;
}

std::string Runs::NameOf(int64_t run) const {
  if (segments_.ragged) return Text("segment ", run);
  const Shape rows = ShapeWithoutAxis();
  return rows.empty()       ? "the row"
         : rows.size() == 1 ? Text("row ", run)
                            : ElementName("row ", rows, run);
}

absl::StatusOr<Tensor> Runs::Arrange(Context& context, const Tensor& x) const {
  return Transposed(context, x, split_.outer, split_.length, split_.inner);
}

absl::StatusOr<Tensor> Runs::Restore(Context& context, const Tensor& result) const {
  return Transposed(context, result, split_.outer, split_.inner, result.type.shape[split_.axis]);
}

}  // namespace riffle::engine
