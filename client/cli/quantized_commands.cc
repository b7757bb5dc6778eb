// Commands on quantized tensors.

#include <functional>

#include "absl/strings/numbers.h"
#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/tensor_files.h"

namespace riffle::cli {
namespace {

class EncodingFlags {
 public:
  void Define(Flags& flags, const std::string& dtypes) {
    const auto read_dtype = [this](const std::string& name) {
      const std::optional<Dtype> dtype = DtypeNamed(name);
      options_.dtype = dtype.value_or(Dtype::kInt8);
      return dtype ? absl::OkStatus() : Invalid(Quote(name), " is no dtype");
    };
    flags.Custom("--dtype", "DTYPE", /*list=*/false, read_dtype, dtypes).Required();
    flags.Text("--scale", scale_, "A number or a tensor; by default fitted to the data");
    flags.Text("--zero-point", zero_point_, "An integer or a tensor");
    flags.Number<int64_t>("--axis", options_.axis, "A scale for each slice along this axis");
    flags.Number<int64_t>("--block-size", options_.block_size,
                          "Or for each run of so many along it; by default the last");
    flags.Choice("--rounding", options_.rounding, {"even", "away"},
                 "Where halves go; by default even");
  }

  absl::StatusOr<QuantizeOptions> Load(Invocation& invocation) {
    ASSIGN_OR_RETURN(options_.scale, LoadParameter(invocation, scale_));
    ASSIGN_OR_RETURN(options_.zero_point, LoadParameter(invocation, zero_point_));
    return options_;
  }

 private:
  QuantizeOptions options_;
  std::string scale_;
  std::string zero_point_;
};

// One tensor; or, from one checkpoint of several to another, each that `applies`.
absl::Status Convert(Invocation& invocation, const std::string& input, const std::string& output,
                     const std::function<bool(const TensorType&)>& applies,
                     const std::function<Value(Plan&, const Tensor&)>& convert) {
  const TensorPath from(input);
  const TensorPath to(output);
  formats::Safetensors checkpoint;
  if (from.is_safetensors() && from.name.empty() && to.is_safetensors() && to.name.empty()) {
    ASSIGN_OR_RETURN(checkpoint, ReadSafetensors(from.file));
  }
  const std::vector<std::string> names = checkpoint.Names();
  if (names.empty()) {
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(input));
    Plan plan;
    return invocation.Deliver(plan, {{"values", convert(plan, x), output}});
  }
  bool any = false;
  for (const std::string& name : names) {
    if (!checkpoint.HasKnownDtype(name)) continue;
    const absl::StatusOr<Tensor> x = checkpoint.Get(name);
    RETURN_IF_ERROR(Within(x.status(), Quote(from.file)));
    if (names.size() > 1 && !applies(x->type())) continue;
    Plan plan;
    const Outputs converted = invocation.Compute(plan, {convert(plan, *x)});
    RETURN_IF_ERROR(Within(converted.status(), "tensor ", Quote(name)));
    RETURN_IF_ERROR(checkpoint.Set(name, converted->front()));
    any = true;
  }
  if (!any)
    return Invalid(Quote(from.file), " has no tensor that this applies to; name one, as FILE:NAME");
  PendingFiles files;
  RETURN_IF_ERROR(files.Write(to.file, checkpoint.Serialize()));
  return files.Commit();
}

struct Quantize {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    encoding.Define(flags, "int4, uint4, int8, uint8 or int32");
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const QuantizeOptions options, encoding.Load(invocation));
    return Convert(
        invocation, input, output,
        [](const TensorType& type) {
          return KindOf(type.dtype) == DtypeKind::kFloat && type.rank() > 1;
        },
        [&](Plan& plan, const Tensor& x) { return plan.Quantize(x, options); });
  }

  std::string input;
  EncodingFlags encoding;
  std::string output;
};

struct Dequantize {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) const {
    return Convert(
        invocation, input, output,
        [](const TensorType& type) { return type.quantization.has_value(); },
        [](Plan& plan, const Tensor& x) { return plan.Dequantize(x); });
  }

  std::string input;
  std::string output;
};

struct Elementwise {
  void Define(Flags& flags) {
    flags.Text("mode", mode, "Such as add, relu or clip").Required();
    flags.Texts("operands", sources, "One to three tensors or numbers").Required();
    encoding.Define(flags, "int4, uint4, int8, uint8, int32 or float32");
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) {
    std::vector<Operand> operands;
    for (const std::string& source : sources) {
      double number = 0;
      ASSIGN_OR_RETURN(operands.emplace_back(), absl::SimpleAtod(source, &number)
                                                    ? Tensor::Scalar(number)
                                                    : invocation.Load(source));
    }
    ASSIGN_OR_RETURN(const QuantizeOptions options, encoding.Load(invocation));
    Plan plan;
    return invocation.Deliver(plan,
                              {{"values", plan.Elementwise(mode, operands, options), output}});
  }

  std::string mode;
  std::vector<std::string> sources;
  EncodingFlags encoding;
  std::string output;
};

}  // namespace

void AddQuantizedCommands(Parser& parser) {
  parser.Add<Quantize>("quantize",
                       "Numbers as low-bit codes; of a checkpoint, every matrix of floats",
                       "weights.npy --dtype int4 --block-size 32 -o w.safetensors");
  parser.Add<Dequantize>("dequantize", "Codes as float32", "w.safetensors -o weights.npy");
  parser.Add<Elementwise>(
      "elementwise", "A function of quantized or plain tensors, in one pass",
      "add a.safetensors b.safetensors --dtype int4 --scale 0.5 -o sum.safetensors");
}

}  // namespace riffle::cli
