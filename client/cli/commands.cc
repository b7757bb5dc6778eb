#include "client/cli/commands.h"

#include "absl/strings/numbers.h"

namespace riffle::cli {

void DefineInput(Flags& flags, std::string& source, const std::string& name) {
  flags
      .Text(name, source,
            "FILE.npy, FILE.safetensors[:NAME], delimited text, - for standard input, or @NAME")
      .Required();
}

Flag DefineOutput(Flags& flags, std::string& path, const std::string& flag,
                  const std::string& what) {
  return flags.Text(flag, path, Text("Write ", what, " to this file"));
}

void DefineNans(Flags& flags, Nans& nans) {
  flags.Choice("--nans", nans, {"last", "first"},
               "Where NaNs go in either direction; by default last");
}

void DefineIndexDtype(Flags& flags, IndexDtype& dtype) {
  flags.Choice("--index-dtype", dtype, {"int64", "int32"}, "By default int64");
}

Flag DefineOffsets(Flags& flags, std::string& source) {
  return flags.Text("--offsets", source,
                    "A tensor of n + 1 positions that split a 1-D input into segments");
}

absl::StatusOr<std::optional<Operand>> LoadOptional(Invocation& invocation,
                                                    const std::string& source) {
  if (source.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(Tensor tensor, invocation.Load(source));
  return tensor;
}

void RunsFlags::Define(Flags& flags, Axis by_default, bool with_offsets) {
  axis_ = by_default;
  DefineInput(flags, input_);
  flags.Number<int64_t>("--axis", axis_,
                        Text("By default ", !axis_        ? "the whole input"
                                            : *axis_ == 0 ? "the first"
                                                          : "the last"));
  flags.Switch("--flat", flat_, "Treat the whole input as one axis").Excludes("--axis");
  if (with_offsets) DefineOffsets(flags, offsets_).Excludes("--axis").Excludes("--flat");
}

void SelectedFlags::Define(Flags& flags, bool with_offsets) {
  DefineOutput(flags, values);
  DefineOutput(flags, indices, "--indices", "the indices");
  if (with_offsets)
    DefineOutput(flags, offsets, "--offsets-output", "where each segment's results start");
}

absl::Status SelectedFlags::Deliver(Invocation& invocation, const Plan& plan,
                                    const Selected<Value>& selected) const {
  std::vector<Wanted> results = {{"values", selected.values, values},
                                 {"indices", selected.indices, indices}};
  if (selected.offsets) results.push_back({"offsets", *selected.offsets, offsets});
  if (!selected.offsets && !offsets.empty()) return Invalid("--offsets-output requires --offsets");
  return invocation.Deliver(plan, std::move(results));
}

absl::StatusOr<std::optional<Parameter>> LoadParameter(Invocation& invocation,
                                                       const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (uint64_t integer = 0; absl::SimpleAtoi(text, &integer)) return Tensor::Scalar(integer);
  if (double number = 0; absl::SimpleAtod(text, &number)) return number;
  ASSIGN_OR_RETURN(Tensor tensor, invocation.Load(text));
  return tensor;
}

}  // namespace riffle::cli
