// Elementwise modes. Quantizing and dequantizing are the identity mode.

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_join.h"
#include "engine/ops/arguments.h"
#include "engine/ops/encoding.h"

namespace riffle::engine {
namespace {

absl::StatusOr<Shape> BroadcastShape(const Context& context, std::span<const Tensor> operands) {
  Shape shape;
  for (const Tensor& operand : operands) {
    const Shape& own = operand.type.shape;
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (size_t back = 1; back <= own.size(); ++back) {
      int64_t& length = shape[shape.size() - back];
      const int64_t other = own[own.size() - back];
      if (length != other && length != 1 && other != 1 && context.lengths_are_exact()) {
        const auto add_shape = [](std::string* text, const Tensor& x) {
          *text += ToString(x.type.shape);
        };
        return Invalid("shapes ", absl::StrJoin(operands, " and ", add_shape), " do not broadcast");
      }
      length = length == 1 ? other : length;
    }
  }
  return shape;
}

absl::Status Map(Context& context, Mapping mapping, std::span<const Tensor> operands,
                 const Tensor& result) {
  if (result.type.elements() == 0) return absl::OkStatus();
  mapping.operand_count = static_cast<int>(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    mapping.operands[i] = SideOf(operands[i], result.type.shape);
  mapping.result = SideOf(result, result.type.shape);
  return context.backend().Map(mapping);
}

absl::StatusOr<Results> Apply(Context& context, Mode mode, std::vector<Tensor> operands,
                              const v1::Encoding& encoding) {
  ASSIGN_OR_RETURN(const int rounding,
                   PlaceAmong("rounding", encoding.rounding(), {"even", "away"}));
  for (int i = 0; Tensor& operand : operands) {
    const std::string name = operands.size() == 1 ? "x" : Text("operand ", i++);
    if (operand.type.quantization) {
      RETURN_IF_ERROR(CheckScales(context, name, operand));
    } else {
      ASSIGN_OR_RETURN(operand, AsReals(context, name, operand, /*narrow=*/true));
    }
  }
  ASSIGN_OR_RETURN(const Shape shape, BroadcastShape(context, operands));
  const bool has_scale = encoding.scale().given_case() != v1::Parameter::GIVEN_NOT_SET;
  const bool to_floats = encoding.dtype() == "float32";
  TensorType type;
  if (!to_floats) {
    ASSIGN_OR_RETURN(
        type, QuantizedType(
                  encoding.dtype(), shape,
                  encoding.has_axis() ? std::optional(encoding.axis()) : std::nullopt,
                  encoding.has_block_size() ? std::optional(encoding.block_size()) : std::nullopt));
  } else if (has_scale || encoding.zero_point().integer() != 0 || encoding.has_axis() ||
             encoding.has_block_size()) {
    return Invalid("a float32 result has no scale, zero point, axis or blocks");
  }
  // Fitting a scale needs the numbers first.
  if (to_floats || (!has_scale && (mode != mode_identity || operands[0].type.quantization))) {
    ASSIGN_OR_RETURN(Tensor numbers, context.Allocate({Dtype::kFloat32, shape}));
    RETURN_IF_ERROR(Map(context, {mode}, operands, numbers));
    if (to_floats) return Results{std::move(numbers)};
    operands = {std::move(numbers)};
    mode = mode_identity;
  }
  ASSIGN_OR_RETURN(Tensor encoded, AllocateEncoded(context, encoding, type, operands[0]));
  RETURN_IF_ERROR(Map(context, {.mode = mode, .rounds_away = rounding == 1}, operands, encoded));
  return Results{std::move(encoded)};
}

absl::StatusOr<Results> QuantizeStep(Context& context, const v1::Quantize& step) {
  if (step.encoding().dtype() == "float32") return QuantizedType("float32", {}, {}, {}).status();
  return Apply(context, mode_identity, {context.operand(step.x())}, step.encoding());
}

absl::StatusOr<Results> DequantizeStep(Context& context, const v1::Dequantize& step) {
  const Tensor& x = context.operand(step.x());
  if (!x.type.quantization)
    return Invalid("x is a plain ", x.type.dtype_name(), " tensor, not a quantized one");
  v1::Encoding floats;
  floats.set_dtype("float32");
  return Apply(context, mode_identity, {x}, floats);
}

absl::StatusOr<Results> Elementwise(Context& context, const v1::Elementwise& step) {
  const auto* mode = std::ranges::find(kModes, step.mode(), &ModeInfo::name);
  if (mode == kModes.end()) {
    const auto add_name = [](std::string* text, const ModeInfo& each) { *text += each.name; };
    return Invalid("mode is ", Quote(step.mode()), "; it must be one of ",
                   absl::StrJoin(kModes, ", ", add_name));
  }
  if (step.operands_size() != mode->operands) {
    return Invalid(mode->name, " takes ", mode->operands,
                   mode->operands == 1 ? " operand" : " operands", ", but got ",
                   step.operands_size());
  }
  std::vector<Tensor> operands;
  for (const v1::Value& value : step.operands()) operands.push_back(context.operand(value));
  return Apply(context, static_cast<Mode>(mode - kModes.begin()), std::move(operands),
               step.encoding());
}

const bool kHasElementwise = Register(QuantizeStep, {"values"}, Operands::kPlainOrQuantized) &&
                             Register(DequantizeStep, {"values"}, Operands::kPlainOrQuantized) &&
                             Register(Elementwise, {"values"}, Operands::kPlainOrQuantized);

}  // namespace
}  // namespace riffle::engine
