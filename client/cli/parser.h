// The command line's grammar. Each command is a struct that holds its flags:
//
//   struct Reverse {
//     void Define(Flags& flags) { flags.Text("input", input, "A file").Required(); }
//     absl::Status Run(Invocation& invocation) const;
//     std::string input;
//   };
//   parser.Add<Reverse>("reverse", "Last to first", "scores.npy");
//
// Only parser.cc includes CLI11, which is slow to compile.

#ifndef RIFFLE_CLIENT_CLI_PARSER_H_
#define RIFFLE_CLIENT_CLI_PARSER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/invocation.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace riffle::cli {

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag Required() const;
  // Of flags that are defined already.
  Flag Excludes(const std::string& other) const;
  Flag Needs(const std::string& other) const;

 private:
  CLI::Option* option_;
};

// One command's flags. A name with no dash is positional.
class Flags {
 public:
  explicit Flags(CLI::App* command) : command_(command) {}

  Flag Switch(const std::string& name, bool& target, const std::string& help);
  Flag Text(const std::string& name, std::string& target, const std::string& help);
  Flag Texts(const std::string& name, std::vector<std::string>& target, const std::string& help);

  // `read` may refuse the text, with a reason. With `list`, it gets each part between commas.
  Flag Custom(const std::string& name, const std::string& type, bool list,
              const std::function<absl::Status(const std::string&)>& read, const std::string& help);

  // For a T or an optional T.
  template <class T, class Target>
  Flag Number(const std::string& name, Target& target, const std::string& help) {
    return Custom(
        name, TypeName<T>(), /*list=*/false,
        [&target](const std::string& text) { return Parse(text, target, T{}); }, help);
  }
  template <class T>
  Flag Numbers(const std::string& name, std::vector<T>& target, const std::string& help) {
    return Custom(
        name, TypeName<T>(), /*list=*/true,
        [&target](const std::string& text) { return Parse(text, target.emplace_back(), T{}); },
        help);
  }

  // The names are in the order of the enumerators.
  template <class Enum>
  Flag Choice(const std::string& name, Enum& target, const std::vector<std::string>& choices,
              const std::string& help) {
    return OneOf(name, [&target](int place) { target = static_cast<Enum>(place); }, choices, help);
  }

 private:
  template <class T>
  static std::string TypeName() {
    return std::is_integral_v<T> ? "INT" : "NUMBER";
  }
  template <class Target, class T>
  static absl::Status Parse(const std::string& text, Target& target, T number) {
    absl::Status status = ParseNumber(text, number);
    target = number;
    return status;
  }
  static absl::Status ParseNumber(const std::string& text, int64_t& number);
  static absl::Status ParseNumber(const std::string& text, double& number);

  Flag OneOf(const std::string& name, const std::function<void(int)>& choose,
             const std::vector<std::string>& choices, const std::string& help);

  CLI::App* command_;
};

class Parser {
 public:
  Parser();
  ~Parser();

  template <class Command>
  void Add(const std::string& name, const std::string& help, const std::string& example,
           Command initial = {}) {
    const auto command = std::make_shared<Command>(std::move(initial));
    Flags flags = AddCommand(name, help, example, [command](Invocation& invocation) {
      return command->Run(invocation);
    });
    if constexpr (requires { command->Define(flags); }) command->Define(flags);
  }

  void AddCompletion();

  // Returns the exit status.
  int Run(int argc, char** argv);

 private:
  using Runner = std::function<absl::Status(Invocation&)>;

  Flags AddCommand(const std::string& name, const std::string& help, const std::string& example,
                   Runner run);
  void AddCommonFlags(CLI::App* command);
  void AddTextFlags(CLI::App* command);
  std::string CompletionScript(const std::string& shell) const;

  std::unique_ptr<CLI::App> app_;
  CommonFlags common_;
  Runner chosen_;
};

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_PARSER_H_
