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
  flags.Text("--ca-file", common_.ca_file,
             "The authority behind the server's TLS certificate. A token goes in $RIFFLE_TOKEN");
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

void Parser::AddTextFlags(CLI::App* command) {
  Flags flags(command);
  TextFlags& text = common_.text;
  const auto read_delimiter = [&text](const std::string& given) {
    text.dialect.delimiter = given == "tab" || given == "\\t" ? '\t' : given[0];
    const bool is_one = given.size() == 1 && given.find_first_of("\"\r\n") == std::string::npos;
    return is_one || text.dialect.delimiter == '\t'
               ? absl::OkStatus()
               : Invalid(Quote(given), " is not one character, or tab");
  };
  flags.Custom("--delimiter", "CHAR", /*list=*/false, read_delimiter,
               "By default a comma, semicolon, tab or bar, as the text has it");
  flags.Number<int64_t>("--skip", text.dialect.skip, "Pass over so many lines, such as a title");
  flags.Number<int64_t>("--footer", text.dialect.footer, "And so many at the end, such as a total");
  command->add_flag_callback(
      "--header", [&text] { text.dialect.has_header = true; }, "The first row names the columns");
  command
      ->add_flag_callback(
          "--no-header", [&text] { text.dialect.has_header = false; },
          "It does not, so they are numbered from 1")
      ->excludes("--header");
  command
      ->add_option("--type", text.types,
                   "COLUMN:TYPE, the type being text, number, decimal-comma, dmy or mdy")
      ->allow_extra_args(false)
      ->delimiter(',');
  command
      ->add_option("--null", text.missing,
                   "One more spelling of a gap, besides blanks, NA and null")
      ->allow_extra_args(false);
}

std::string Parser::CompletionScript(const std::string& shell) const {
  std::string script = shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "";
  std::string names;
  std::string cases;
  for (const CLI::App* command : app_->get_subcommands({})) {
    std::string flags;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        flags += " --" + name;
        if (shell == "fish")
          script += Text("complete -c riffle -n '__fish_seen_subcommand_from ", command->get_name(),
                         "' -l ", name, "\n");
      }
    }
    names += " " + command->get_name();
    cases += Text("    ", command->get_name(), ") words='", flags, "' ;;\n");
  }
  if (shell == "fish")
    return Text(script, "complete -c riffle -f -n __fish_use_subcommand -a '", names, "'\n");
  return Text(
      script,
      "_riffle() {\n  local words word=${COMP_WORDS[COMP_CWORD]}\n  case ${COMP_WORDS[1]} in\n",
      cases, "  esac\n  [[ $word == -* ]] || words=\n  ((COMP_CWORD > 1)) || words='", names,
      "'\n  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F _riffle "
      "riffle\n");
}

void Parser::AddCompletion() {
  const auto shell = std::make_shared<std::string>();
  const auto print = [this, shell](Invocation&) {
    std::cout << CompletionScript(*shell);
    return absl::OkStatus();
  };
  AddCommand("completion", "Print a script that completes commands and flags",
             "bash > ~/.local/share/bash-completion/completions/riffle", print);
  app_->get_subcommand("completion")
      ->add_option("shell", *shell)
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
}

Flags Parser::AddCommand(const std::string& name, const std::string& help,
                         const std::string& example, Runner run) {
  CLI::App* command = app_->add_subcommand(name, help);
  // Python's name for it works too.
  if (name.contains('-')) command->alias(absl::StrReplaceAll(name, {{"-", "_"}}));
  command->footer("Example: riffle " + name + " " + example);
  command->callback([this, command, run = std::move(run)] {
    chosen_ = run;
    for (const CLI::Option* option : command->parse_order())
      common_.given.insert(option->get_name());
  });
  return Flags(command);
}

int Parser::Run(int argc, char** argv) {
  // Last, so that each command's own flags come first in its help.
  for (CLI::App* command : app_->get_subcommands([](CLI::App*) { return true; })) {
    command->option_defaults()->group("Text input");
    if (command->get_option_no_throw("-o") != nullptr ||
        command->get_option_no_throw("input") != nullptr)
      AddTextFlags(command);
    command->option_defaults()->group("Common options");
    AddCommonFlags(command);
  }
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
