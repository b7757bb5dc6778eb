// The families of commands, and the flags that several of them have.

#ifndef RIFFLE_CLIENT_CLI_COMMANDS_H_
#define RIFFLE_CLIENT_CLI_COMMANDS_H_

#include <optional>
#include <string>

#include "client/cli/parser.h"
#include "proto/status.h"

namespace riffle::cli {

void AddSelectCommands(Parser& parser);
void AddDescribeCommand(Parser& parser);
void AddSortCommands(Parser& parser);
void AddGroupCommands(Parser& parser);
void AddSampleCommands(Parser& parser);
void AddQuantizedCommands(Parser& parser);
void AddServerCommands(Parser& parser);

void DefineInput(Flags& flags, std::string& source, const std::string& name = "input");
// "-o", or a flag for another result.
Flag DefineOutput(Flags& flags, std::string& path, const std::string& flag = "-o,--output",
                  const std::string& what = "the result");
void DefineNans(Flags& flags, Nans& nans);
void DefineIndexDtype(Flags& flags, IndexDtype& dtype);
Flag DefineOffsets(Flags& flags, std::string& source);

// Nothing, for no text.
absl::StatusOr<std::optional<Operand>> LoadOptional(Invocation& invocation,
                                                    const std::string& source);

// An input, and which runs of it to treat separately.
class RunsFlags {
 public:
  void Define(Flags& flags, Axis by_default, bool with_offsets);

  // Sets the options' axis and offsets, and returns the input.
  template <class Options>
  absl::StatusOr<Tensor> Load(Invocation& invocation, Options& options) const {
    options.axis = axis();
    if constexpr (requires { options.offsets; }) {
      ASSIGN_OR_RETURN(options.offsets, LoadOptional(invocation, offsets_));
    }
    return invocation.Load(input_);
  }

  const std::string& input() const { return input_; }
  Axis axis() const { return flat_ ? kFlat : axis_; }

 private:
  std::string input_;
  Axis axis_;
  bool flat_ = false;
  std::string offsets_;
};

// Where values, their indices and their segments' offsets go.
struct SelectedFlags {
  void Define(Flags& flags, bool with_offsets);
  absl::Status Deliver(Invocation& invocation, const Plan& plan,
                       const Selected<Value>& selected) const;

  std::string values;
  std::string indices;
  std::string offsets;
};

// A number, or else the source of a tensor. Nothing, for no text.
absl::StatusOr<std::optional<Parameter>> LoadParameter(Invocation& invocation,
                                                       const std::string& text);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_COMMANDS_H_
