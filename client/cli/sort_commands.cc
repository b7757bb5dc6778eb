// Commands that sort, search what is sorted, or move elements by index.

#include "client/cli/commands.h"
#include "client/cli/table_query.h"

namespace riffle::cli {
namespace {

void DefineOrder(Flags& flags, bool& descending, Nans& nans) {
  flags.Switch("--descending", descending, "Largest first");
  DefineNans(flags, nans);
}

struct Sort {
  void Define(Flags& flags) {
    runs.Define(flags, -1, /*with_offsets=*/true);
    DefineOrder(flags, options.descending, options.nans);
    table.DefineColumns(flags, "--by", "In a table, the foremost first; add :desc to any");
    DefineIndexDtype(flags, options.index_dtype);
    if (only_indices) {
      DefineOutput(flags, outputs.indices);
    } else {
      outputs.Define(flags, /*with_offsets=*/false);
    }
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, runs.input()));
    if (is_table)
      return table.Sort(invocation, options.descending, only_indices,
                        only_indices ? outputs.indices : outputs.values);
    ASSIGN_OR_RETURN(const Tensor x, runs.Load(invocation, options));
    Plan plan;
    const Selected<Value> sorted = plan.Sort(x, options);
    if (only_indices)
      return invocation.Deliver(plan, {{"indices", sorted.indices, outputs.indices}});
    if (!outputs.indices.empty()) return outputs.Deliver(invocation, plan, sorted);
    return invocation.Deliver(plan, {{"values", sorted.values, outputs.values}});
  }

  bool only_indices = false;
  TableQuery table;
  RunsFlags runs;
  SortOptions options;
  SelectedFlags outputs;
};

struct SortByKey {
  void Define(Flags& flags) {
    runs.Define(flags, -1, /*with_offsets=*/true);
    flags.Text("values", payload, "A tensor of the input's shape").Required();
    DefineOrder(flags, options.descending, options.nans);
    DefineOutput(flags, values_path);
    DefineOutput(flags, keys_path, "--keys", "the sorted keys");
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Tensor keys, runs.Load(invocation, options));
    ASSIGN_OR_RETURN(const Tensor values, invocation.Load(payload));
    Plan plan;
    const Keyed<Value> sorted = plan.SortByKey(keys, values, options);
    return invocation.Deliver(
        plan, {{"keys", sorted.keys, keys_path}, {"values", sorted.values, values_path}});
  }

  RunsFlags runs;
  std::string payload;
  SortOptions options;
  std::string keys_path;
  std::string values_path;
};

struct SortedOrder {
  void Define(Flags& flags) {
    flags.Texts("keys", sources, "1-D tensors, the foremost first; add :desc to any").Required();
    DefineOrder(flags, descending, options.nans);
    DefineIndexDtype(flags, options.index_dtype);
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) {
    constexpr std::string_view kDescending = ":desc";
    std::vector<Operand> keys;
    for (const std::string& key : sources) {
      const bool marked = key.ends_with(kDescending);
      options.descending.push_back(marked || descending);
      ASSIGN_OR_RETURN(
          keys.emplace_back(),
          invocation.Load(key.substr(0, key.size() - (marked ? kDescending.size() : 0))));
    }
    Plan plan;
    return invocation.Deliver(plan, {{"indices", plan.SortedOrder(keys, options), output}});
  }

  std::vector<std::string> sources;
  bool descending = false;
  SortedOrderOptions options;
  std::string output;
};

struct SearchSorted {
  void Define(Flags& flags) {
    DefineInput(flags, sorted_source, "sorted");
    flags.Text("values", values_source, "A tensor of the same dtype").Required();
    flags.Choice("--side", options.side, {"left", "right"}, "Of equal elements; by default left");
    DefineOrder(flags, options.descending, options.nans);
    DefineIndexDtype(flags, options.index_dtype);
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Tensor sorted, invocation.Load(sorted_source));
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(values_source));
    Plan plan;
    return invocation.Deliver(plan, {{"indices", plan.SearchSorted(sorted, x, options), output}});
  }

  std::string sorted_source;
  std::string values_source;
  SearchSortedOptions options;
  std::string output;
};

struct Take {
  void Define(Flags& flags) {
    runs.Define(flags, along_axis ? -1 : 0, /*with_offsets=*/false);
    flags.Text("indices", indices_source, "A tensor of integers").Required();
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(runs.input()));
    ASSIGN_OR_RETURN(const Tensor indices, invocation.Load(indices_source));
    Plan plan;
    const Value taken = along_axis ? plan.TakeAlongAxis(x, indices, runs.axis())
                                   : plan.Take(x, indices, runs.axis());
    return invocation.Deliver(plan, {{"values", taken, output}});
  }

  bool along_axis = false;
  RunsFlags runs;
  std::string indices_source;
  std::string output;
};

}  // namespace

void AddSortCommands(Parser& parser) {
  parser.Add<Sort>("sort", "A stable sort along an axis", "sales.csv --by region,revenue:desc");
  parser.Add<Sort>("argsort", "The indices of a stable sort", "scores.npy -o order.npy",
                   {.only_indices = true});
  parser.Add<SortByKey>("sort-by-key", "Sort keys, and move values with them",
                        "times.npy events.npy -o ordered.npy");
  parser.Add<SortedOrder>("sorted-order", "The indices that order rows by several keys",
                          "region.npy revenue.npy:desc -o order.npy");
  parser.Add<SearchSorted>("searchsorted", "Where values would go in a sorted tensor",
                           "edges.npy latency.npy --side right");
  parser.Add<Take>("take", "The slices at some indices along an axis",
                   "rows.npy at.npy -o picked.npy");
  parser.Add<Take>("take-along-axis", "The elements at an index for each place in the result",
                   "ids.npy order.npy -o ordered.npy", {.along_axis = true});
}

}  // namespace riffle::cli
