// Commands that bring equal keys together.

#include "client/cli/commands.h"
#include "client/cli/table_query.h"

namespace riffle::cli {
namespace {

struct Unique {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    table.DefineColumns(flags, "--by", "In a table, which columns");
    flags.Number<int64_t>("--axis", options.axis, "Compare whole slices along this axis");
    flags.Switch("--unsorted", unsorted, "In the order of first occurrence");
    DefineIndexDtype(flags, options.index_dtype);
    DefineOutput(flags, paths.values);
    DefineOutput(flags, *paths.indices, "--indices", "each one's first position");
    DefineOutput(flags, *paths.inverse_indices, "--inverse-indices", "which one each element is");
    DefineOutput(flags, *paths.counts, "--counts", "each one's count");
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, input));
    if (is_table) return table.Unique(invocation, paths.values);
    options.sorted = !unsorted;
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(input));
    Plan plan;
    const Distinct<Value> distinct = plan.Unique(x, options);
    // Text has a row for each element of the values.
    const Shown each = options.axis && x.type().rank() > 1 ? Shown::kInJson : Shown::kAlways;
    return invocation.Deliver(plan, {{"values", distinct.values, paths.values},
                                     {"indices", *distinct.indices, *paths.indices, each},
                                     {"inverse_indices", *distinct.inverse_indices,
                                      *paths.inverse_indices, Shown::kInJson},
                                     {"counts", *distinct.counts, *paths.counts, each}});
  }

  std::string input;
  TableQuery table;
  bool unsorted = false;
  UniqueOptions options;
  Distinct<std::string> paths{"", "", "", ""};
};

struct GroupBy {
  void Define(Flags& flags) {
    flags.Texts("keys", sources, "1-D tensors, the foremost first").Required();
    DefineIndexDtype(flags, index_dtype);
    DefineOutput(flags, paths.order, "-o,--output", "the order of the rows");
    DefineOutput(flags, paths.offsets, "--offsets-output", "where each group starts");
  }

  absl::Status Run(Invocation& invocation) const {
    std::vector<Operand> keys;
    for (const std::string& source : sources) {
      ASSIGN_OR_RETURN(keys.emplace_back(), invocation.Load(source));
    }
    Plan plan;
    const Groups<Value> groups = plan.GroupBy(keys, index_dtype);
    return invocation.Deliver(
        plan, {{"order", groups.order, paths.order}, {"offsets", groups.offsets, paths.offsets}});
  }

  std::vector<std::string> sources;
  IndexDtype index_dtype = IndexDtype::kInt64;
  Groups<std::string> paths;
};

struct Lookup {
  void Define(Flags& flags) {
    DefineInput(flags, dictionary_source, "dictionary");
    flags.Text("values", values_source, "A tensor of the same dtype").Required();
    flags.Number<int64_t>("--missing", options.missing,
                          "For a value that is not there; by default -1");
    DefineIndexDtype(flags, options.index_dtype);
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Tensor dictionary, invocation.Load(dictionary_source));
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(values_source));
    Plan plan;
    return invocation.Deliver(plan, {{"indices", plan.Lookup(dictionary, x, options), output}});
  }

  std::string dictionary_source;
  std::string values_source;
  LookupOptions options;
  std::string output;
};

}  // namespace

void AddGroupCommands(Parser& parser) {
  parser.Add<Unique>("unique", "The distinct values, with their first positions and counts",
                     "visits.csv --by country");
  parser.Add<GroupBy>("group-by", "Rows in the order of their keys, and where each group starts",
                      "region.npy -o order.npy --offsets-output offsets.npy");
  parser.Add<Lookup>("lookup", "Each value's first position in a dictionary",
                     "vocabulary.npy tokens.npy -o ids.npy");
}

}  // namespace riffle::cli
