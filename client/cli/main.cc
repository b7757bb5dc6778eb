// riffle: the flags of every command, and the exit status.

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;
constexpr char kTensorSource[] = "A .npy file, - for one on standard input, or @NAME on the server";

using Command = absl::Status (*)(Invocation&, const Flags&);

// CLI11 would read 010 as eight, and clamp what overflows.
template <class Target>
CLI::Option* AddInteger(CLI::App* command, const std::string& name, Target& target,
                        const std::string& help) {
  const auto parse = [&target, name](const std::string& text) {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value))
      throw CLI::ValidationError(name, Quote(text) + " is no 64-bit integer");
    target = value;
  };
  return command->add_option_function<std::string>(name, parse, help)->type_name("INT");
}

template <class Choice>
void AddChoice(CLI::App* command, const std::string& name, Choice& target,
               const std::map<std::string, Choice>& choices, const std::string& help) {
  command
      ->add_option_function<std::string>(
          name, [&target, choices](const std::string& text) { target = choices.at(text); }, help)
      ->check(CLI::IsMember(choices));
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", RIFFLE_VERSION);
    app_.require_subcommand(0, 1);
    AddCommonFlags(&app_);
    AddSelections();
    AddSorts();
    AddGathers();
    AddServerCommands();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      std::cerr << "riffle: " << Escape(error.what()) << "; see --help\n";
      return kUsageError;
    }
    if (command_ == nullptr) {
      std::cerr << app_.help();
      return kUsageError;
    }
    for (auto [flag, variable] :
         {std::pair(&common_.server, "RIFFLE_SERVER"), {&common_.device, "RIFFLE_DEVICE"}}) {
      if (const char* value = std::getenv(variable); flag->empty() && value != nullptr)
        *flag = value;
    }
    Invocation invocation(common_);
    absl::Status status = command_(invocation, flags_);
    // A reader that has had enough, as `head` does, is no failure.
    if (status.ok() && !std::cout.flush() && errno != EPIPE) {
      status = SystemError(absl::StatusCode::kDataLoss, "cannot write to standard output");
    }
    if (status.ok()) return 0;
    std::cerr << "riffle: " << Escape(Text(status.message())) << '\n';
    return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ? kUsageError : kFailure;
  }

 private:
  void AddCommonFlags(CLI::App* command) {
    command->add_option(
        "--server", common_.server,
        "HOST:PORT or unix:PATH; by default $RIFFLE_SERVER, or else a private server");
    command->add_option("--device", common_.device,
                        "For a private server: auto, cpu, cuda or cuda:N");
    command
        ->add_option("--timeout", common_.timeout_seconds,
                     "Seconds to allow a call, retries included")
        ->check(CLI::Validator(CLI::PositiveNumber).description(""));
    command->add_flag("--timing", common_.timing,
                      "Say on standard error where it ran, and how long it took");
    AddChoice(command, "--format", common_.format,
              {{"table", Format::kTable}, {"csv", Format::kCsv}, {"json", Format::kJson}},
              "By default a table on a terminal, and csv elsewhere");
  }

  CLI::App* AddCommand(const std::string& name, Command run, const std::string& help,
                       const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, help);
    // Python's name for it works too.
    if (absl::StrContains(name, '-')) command->alias(absl::StrReplaceAll(name, {{"-", "_"}}));
    command->footer("Example: riffle " + name + " " + example);
    command->callback([this, run] { command_ = run; });
    command->option_defaults()->group("Common options");
    AddCommonFlags(command);
    command->option_defaults()->group("Options");
    return command;
  }

  CLI::App* AddOperation(const std::string& name, Command run, const std::string& help,
                         const std::string& example, const std::string& default_axis = "the last") {
    CLI::App* command = AddCommand(name, run, help, example);
    command->add_option("input", flags_.input, kTensorSource)->required();
    CLI::Option* axis = AddInteger(command, "--axis", flags_.axis, "By default " + default_axis);
    command->add_flag("--flat", flags_.flat, "Treat the whole input as one axis")->excludes(axis);
    AddOutput(command);
    return command;
  }

  void AddOutput(CLI::App* command) {
    command->add_option("-o,--output", flags_.values_path, "Write the result to this .npy file");
  }

  void AddSecondInput(CLI::App* command, const std::string& name, const std::string& help) {
    command->add_option(name, flags_.second_input, help)->required();
  }

  void AddIndicesOutput(CLI::App* command) {
    command->add_option("--indices", flags_.indices_path, "Write the indices to this .npy file");
  }

  void AddNans(CLI::App* command) {
    AddChoice(command, "--nans", flags_.nans, {{"last", Nans::kLast}, {"first", Nans::kFirst}},
              "Where NaNs go in either direction; by default last");
  }

  void AddIndexDtype(CLI::App* command) {
    AddChoice(command, "--index-dtype", flags_.index_dtype,
              {{"int64", IndexDtype::kInt64}, {"int32", IndexDtype::kInt32}}, "By default int64");
  }

  void AddOrder(CLI::App* command) {
    command->add_flag("--descending", flags_.descending, "Largest first");
    AddNans(command);
  }

  CLI::Option* AddOffsets(CLI::App* command) {
    return command
        ->add_option("--offsets", flags_.offsets_input,
                     "A tensor of n + 1 positions that split a 1-D input into segments")
        ->excludes("--axis", "--flat");
  }

  void AddSelections() {
    CLI::App* topk = AddOperation(
        "topk", TopK, "The k largest along an axis, best first; ties go to the lowest index",
        "scores.npy -k 10 -o best.npy --indices at.npy");
    AddInteger(topk, "-k", flags_.k, "How many")->required();
    topk->add_flag("--smallest", flags_.smallest, "The k smallest instead");
    topk->add_flag("--unsorted", flags_.unsorted, "In index order, not best first");
    CLI::Option* offsets = AddOffsets(topk);
    topk->add_option("--offsets-output", flags_.offsets_path,
                     "Write where each segment's results start to this .npy file")
        ->needs(offsets);

    CLI::App* kth =
        AddOperation("kth", Kth, "The k-th smallest along an axis", "latency.npy -k 1000");
    AddInteger(kth, "-k", flags_.k, "From 1; negative to count from the largest")->required();
    for (CLI::App* command : {topk, kth}) {
      AddIndicesOutput(command);
      AddNans(command);
      AddIndexDtype(command);
    }
  }

  void AddSorts() {
    CLI::App* sort = AddOperation("sort", Sort, "A stable sort along an axis",
                                  "scores.npy --descending -o sorted.npy");
    AddIndicesOutput(sort);
    CLI::App* argsort =
        AddOperation("argsort", ArgSort, "The indices of a stable sort", "scores.npy -o order.npy");
    CLI::App* by_key =
        AddOperation("sort-by-key", SortByKey, "Sort keys, and move values with them",
                     "times.npy events.npy -o ordered.npy");
    AddSecondInput(by_key, "values", "A tensor of the input's shape");
    by_key->add_option("--keys", flags_.keys_path, "Write the sorted keys to this .npy file");
    for (CLI::App* command : {sort, argsort, by_key}) AddOffsets(command);

    CLI::App* order =
        AddCommand("sorted-order", SortedOrder, "The indices that order rows by several keys",
                   "region.npy revenue.npy:desc -o order.npy");
    order->add_option("keys", flags_.keys, "1-D tensors, the foremost first; add :desc to any")
        ->required();
    CLI::App* search =
        AddCommand("searchsorted", SearchSorted, "Where values would go in a sorted tensor",
                   "edges.npy latency.npy --side right");
    search->add_option("sorted", flags_.input, kTensorSource)->required();
    AddSecondInput(search, "values", "A tensor of the same dtype");
    AddChoice(search, "--side", flags_.side, {{"left", Side::kLeft}, {"right", Side::kRight}},
              "Of equal elements; by default left");
    for (CLI::App* command : {order, search}) AddOutput(command);
    for (CLI::App* command : {sort, argsort, by_key, order, search}) AddOrder(command);
    for (CLI::App* command : {sort, argsort, order, search}) AddIndexDtype(command);
  }

  void AddGathers() {
    for (CLI::App* command : {AddOperation("take", Take, "The slices at some indices along an axis",
                                           "rows.npy at.npy -o picked.npy", "the first"),
                              AddOperation("take-along-axis", TakeAlongAxis,
                                           "The elements at an index for each place in the result",
                                           "ids.npy order.npy -o ordered.npy")}) {
      AddSecondInput(command, "indices", "A tensor of integers");
    }
  }

  void AddServerCommands() {
    CLI::App* put = AddCommand("put", Put, "Keep a tensor on the server under a name",
                               "scores.npy --name scores");
    put->add_option("input", flags_.input, kTensorSource)->required();
    put->add_option("--name", flags_.name, "It replaces any tensor of that name")->required();
    CLI::App* get = AddCommand("get", Get, "Fetch a named tensor", "scores -o scores.npy");
    get->add_option("name", flags_.name, "The tensor's name")->required();
    AddOutput(get);
    AddCommand("ls", List, "List the named tensors", "--server gpu-node:7433");
    AddCommand("rm", Remove, "Remove named tensors", "scores")
        ->add_option("names", flags_.names, "Their names")
        ->required();
    AddCommand("info", Info, "Describe the server and its memory", "--format json");
    AddCommand("health", Health, "Exit with 0 if the server is serving", "--server 127.0.0.1:7433");
  }

  CLI::App app_{"Exact sorting and selection, on a shared GPU or on the CPU.", "riffle"};
  CommonFlags common_;
  Flags flags_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace riffle::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::ios::sync_with_stdio(false);
  return riffle::cli::Parser().Run(argc, argv);
}
