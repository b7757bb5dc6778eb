#include "client/cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

}  // namespace

Flag Flag::Required() const { return Flag(option_->required()); }
Flag Flag::Excludes(const std::string& other) const { return Flag(option_->excludes(other)); }
Flag Flag::Needs(const std::string& other) const { return Flag(option_->needs(other)); }

Flag Flags::Switch(const std::string& name, bool& target, const std::string& help) {
  return Flag(command_->add_flag(name, target, help));
}

Flag Flags::Text(const std::string& name, std::string& target, const std::string& help) {
  return Flag(command_->add_option(name, target, help));
}

Flag Flags::Texts(const std::string& name, std::vector<std::string>& target,
                  const std::string& help) {
  return Flag(command_->add_option(name, target, help));
}

Flag Flags::Custom(const std::string& name, const std::string& type, bool list,
                   const std::function<absl::Status(const std::string&)>& read,
                   const std::string& help) {
  const auto read_all = [=](const std::string& text) {
    for (const std::string& part : list ? absl::StrSplit(text, ',') : std::vector{text}) {
      if (const absl::Status status = read(part); !status.ok())
        throw CLI::ValidationError(name, std::string(status.message()));
    }
  };
  return Flag(command_->add_option_function<std::string>(name, read_all, help)
                  ->type_name(list ? type + ",..." : type));
}

// CLI11 would read 010 as eight, and clamp what overflows.
absl::Status Flags::ParseNumber(const std::string& text, int64_t& number) {
  return absl::SimpleAtoi(text, &number) ? absl::OkStatus()
                                         : Invalid(Quote(text), " is no 64-bit integer");
}

absl::Status Flags::ParseNumber(const std::string& text, double& number) {
  return absl::SimpleAtod(text, &number) ? absl::OkStatus() : Invalid(Quote(text), " is no number");
}

Flag Flags::OneOf(const std::string& name, const std::function<void(int)>& choose,
                  const std::vector<std::string>& choices, const std::string& help) {
  const auto find = [=](const std::string& text) {
    choose(static_cast<int>(std::ranges::find(choices, text) - choices.begin()));
  };
  return Flag(
      command_->add_option_function<std::string>(name, find, help)->check(CLI::IsMember(choices)));
}

Parser::Parser()
    : app_(std::make_unique<CLI::App>(
          "Exact sorting, selection and sampling, on a shared GPU or on the CPU.", "riffle")) {
  app_->set_version_flag("--version", RIFFLE_VERSION);
  app_->require_subcommand(0, 1);
  AddCommonFlags(app_.get());
}

Parser::~Parser() = default;

void Parser::AddCommonFlags(CLI::App* command) {
  Flags flags(command);
  flags.Text("--server", common_.server,
             "HOST:PORT or unix:PATH; by default $RIFFLE_SERVER, or else a private server");
  flags.Text("--device", common_.device, "For a private server: auto, cpu, cuda or cuda:N");
  command
      ->add_option("--timeout", common_.timeout_seconds,
                   "Seconds to allow a call, retries included")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""));
  flags.Switch("--timing", common_.timing,
               "Say on standard error where it ran, and how long it took");
  flags.Choice("--format", common_.format, {"auto", "table", "csv", "json"},
               "By default a table on a terminal, and csv elsewhere");
}

Flags Parser::AddCommand(const std::string& name, const std::string& help,
                         const std::string& example, Runner run) {
  CLI::App* command = app_->add_subcommand(name, help);
  // Python's name for it works too.
  if (absl::StrContains(name, '-')) command->alias(absl::StrReplaceAll(name, {{"-", "_"}}));
  command->footer("Example: riffle " + name + " " + example);
  command->callback([this, run = std::move(run)] { chosen_ = run; });
  command->option_defaults()->group("Common options");
  AddCommonFlags(command);
  command->option_defaults()->group("Options");
  return Flags(command);
}

int Parser::Run(int argc, char** argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app_->exit(error);
    std::cerr << "riffle: " << Escape(error.what()) << "; see --help\n";
    return kUsageError;
  }
  if (!chosen_) {
    std::cerr << app_->help();
    return kUsageError;
  }
  for (auto [flag, variable] :
       {std::pair(&common_.server, "RIFFLE_SERVER"), {&common_.device, "RIFFLE_DEVICE"}}) {
    if (const char* value = std::getenv(variable); flag->empty() && value != nullptr) *flag = value;
  }
  Invocation invocation(common_);
  absl::Status status = chosen_(invocation);
  // A reader that has had enough, as `head` does, is no failure.
  if (status.ok() && !std::cout.flush() && errno != EPIPE)
    status = SystemError(absl::StatusCode::kDataLoss, "cannot write to standard output");
  if (status.ok()) return 0;
  std::cerr << "riffle: " << Escape(Text(status.message())) << '\n';
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ? kUsageError : kFailure;
}

}  // namespace riffle::cli
