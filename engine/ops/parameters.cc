#include "engine/ops/parameters.h"

#include <bit>

#include "engine/ops/arguments.h"

namespace riffle::engine {

absl::StatusOr<PerRow> ReadParameter(const Context& context, std::string_view name,
                                     const v1::Parameter& parameter, const Shape& rows) {
  if (parameter.has_number())
    return PerRow{.values = {.type = ElementType(Dtype::kFloat64)},
                  .constant = std::bit_cast<uint64_t>(parameter.number()),
                  .given = true};
  if (parameter.has_integer())
    return PerRow{.values = {.type = ElementType(Dtype::kInt64)},
                  .constant = static_cast<uint64_t>(parameter.integer()),
                  .given = true};
  if (!parameter.has_per_row()) return PerRow{};
  const Tensor& tensor = context.operand(parameter.per_row());
  if (tensor.type.quantization) return Invalid(name, " is quantized; dequantize it first");
  if (KindOf(tensor.type.dtype) == DtypeKind::kComplex)
    return Invalid(name, " has dtype ", tensor.type.dtype_name(), "; it must be real");
  const Shape& shape = tensor.type.shape;
  if (!shape.empty() && shape != rows && shape != Shape{ElementsOf(rows)} &&
      context.lengths_are_exact()) {
    return Invalid(name, " has shape ", ToString(shape), "; it must be one number, or have shape ",
                   ToString(rows));
  }
  return PerRow{.values = ReadElements(tensor), .step = shape.empty() ? 0 : 1, .given = true};
}

absl::StatusOr<PerRow> ReadParameter(Context& context, std::string_view name,
                                     const v1::Parameter& parameter, const Shape& rows,
                                     const Rule& rule) {
  ASSIGN_OR_RETURN(const PerRow numbers, ReadParameter(context, name, parameter, rows));
  if (!numbers.given) return numbers;
  const ElementType& type = numbers.values.type;
  if (type.is_time() || (rule.integers && !IsInteger(type.dtype)))
    return Invalid(name, " has dtype ", NameOf(type.dtype), "; it must be ", rule.in_words);
  if (parameter.has_per_row()) {
    RETURN_IF_ERROR(CheckElements(context, name, context.operand(parameter.per_row()), rule.allowed,
                                  rule.in_words));
  } else if (!rule.allowed.Has(numbers.Or(0, 0))) {
    return Invalid(name, " is ", NumberText(type, numbers.constant), "; it must be ",
                   rule.in_words);
  }
  return numbers;
}

Shape RowsOf(const Context& context, std::initializer_list<const v1::Parameter*> parameters) {
  for (const v1::Parameter* parameter : parameters) {
    if (!parameter->has_per_row()) continue;
    const Shape& shape = context.operand(parameter->per_row()).type.shape;
    if (!shape.empty()) return shape;
  }
  return {};
}

absl::StatusOr<Seeds> ReadSeeds(Context& context, const v1::Draws& draws, const Shape& rows) {
  ASSIGN_OR_RETURN(const PerRow seeds, ReadParameter(context, "seed", draws.seed(), rows));
  if (!seeds.given) return Invalid("there is no seed");
  if (!IsInteger(seeds.values.type.dtype))
    return Invalid("seed has dtype ", NameOf(seeds.values.type.dtype), "; it must be an integer");
  if (!std::in_range<uint32_t>(draws.stream()))
    return Invalid("stream is ", draws.stream(), "; it must be from 0 to 2^32 - 1");
  if (ElementsOf(rows) > Seeds::kMaxRows)
    return Invalid("there are ", ElementsOf(rows), " rows; the limit is 2^32");
  return Seeds{seeds, static_cast<uint32_t>(draws.stream())};
}

}  // namespace riffle::engine
