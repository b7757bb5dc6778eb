// Commands that choose some elements, or a quantile.

#include "client/cli/commands.h"
#include "client/cli/table_query.h"

namespace riffle::cli {
namespace {

struct TopK {
  void Define(Flags& flags) {
    runs.Define(flags, -1, /*with_offsets=*/true);
    flags.Number<int64_t>("-k", options.k, "How many").Required();
    table.DefineColumns(flags, "--by",
                        "In a table, what to rank rows by; add :asc or :desc to any");
    table.DefineGroups(flags);
    flags.Switch("--smallest", smallest, "The k smallest instead");
    flags.Switch("--unsorted", unsorted, "In index order, not best first");
    DefineNans(flags, options.nans);
    DefineIndexDtype(flags, options.index_dtype);
    outputs.Define(flags, /*with_offsets=*/true);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, runs.input()));
    if (is_table) return table.TopK(invocation, options.k, !smallest, outputs.values);
    options.largest = !smallest;
    options.sorted = !unsorted;
    ASSIGN_OR_RETURN(const Tensor x, runs.Load(invocation, options));
    Plan plan;
    return outputs.Deliver(invocation, plan, plan.TopK(x, options));
  }

  RunsFlags runs;
  TableQuery table;
  TopKOptions options;
  bool smallest = false;
  bool unsorted = false;
  SelectedFlags outputs;
};

struct Kth {
  void Define(Flags& flags) {
    runs.Define(flags, -1, /*with_offsets=*/false);
    flags.Number<int64_t>("-k", options.k, "From 1; negative to count from the largest").Required();
    DefineNans(flags, options.nans);
    DefineIndexDtype(flags, options.index_dtype);
    outputs.Define(flags, /*with_offsets=*/false);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Tensor x, runs.Load(invocation, options));
    Plan plan;
    return outputs.Deliver(invocation, plan, plan.Kth(x, options));
  }

  RunsFlags runs;
  KthOptions options;
  SelectedFlags outputs;
};

struct Quantile {
  void Define(Flags& flags) {
    runs.Define(flags, kFlat, /*with_offsets=*/true);
    if (!is_median) {
      flags.Numbers("-q", q, "Each from 0 to 1").Required();
      flags.Choice("--method", options.method,
                   {kQuantileMethodNames.begin(), kQuantileMethodNames.end()},
                   "As NumPy's; by default linear");
      flags.Text("--weights", weights, "For inverted_cdf, a tensor with one for each element");
    }
    table.DefineColumns(flags, "--of", "In a table, which columns");
    table.DefineGroups(flags);
    flags.Switch("--skip-nans", options.skip_nans,
                 "Leave NaNs out; otherwise one makes the result NaN");
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, runs.input()));
    if (is_table && !weights.empty())
      return Invalid("--weights is for tensors, but the input is a table");
    if (is_table)
      return table.Quantile(invocation, is_median ? std::vector{0.5} : q, options.method, output);
    // In text, a NaN can only be a gap.
    ASSIGN_OR_RETURN(const Invocation::SourceKind kind, invocation.KindOf(runs.input()));
    options.skip_nans |= kind != Invocation::SourceKind::kTensor;
    ASSIGN_OR_RETURN(const Tensor x, runs.Load(invocation, options));
    ASSIGN_OR_RETURN(options.weights, LoadOptional(invocation, weights));
    Plan plan;
    if (is_median) {
      return invocation.Deliver(
          plan,
          {{"values", plan.Median(x, {options.axis, options.skip_nans, options.offsets}), output}});
    }
    if (q.size() == 1)
      return invocation.Deliver(plan, {{"values", plan.Quantile(x, q[0], options), output}});
    const bool one_run = !options.offsets && (!options.axis || x.type().rank() == 1);
    std::vector<Wanted> results = {{"values", plan.Quantile(x, q, options), output}};
    if (one_run) results.insert(results.begin(), {"q", Tensor::View(q), "", Shown::kInText});
    return invocation.Deliver(plan, std::move(results));
  }

  bool is_median = false;
  RunsFlags runs;
  TableQuery table;
  std::vector<double> q;
  QuantileOptions options;
  std::string weights;
  std::string output;
};

struct Threshold {
  void Define(Flags& flags) {
    runs.Define(flags, -1, /*with_offsets=*/true);
    flags.Text("--low", low, "The least to keep: a number, or a tensor with one for each row");
    flags.Text("--high", high, "The greatest, likewise");
    DefineIndexDtype(flags, options.index_dtype);
    outputs.Define(flags, /*with_offsets=*/true);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Tensor x, runs.Load(invocation, options));
    ASSIGN_OR_RETURN(options.low, LoadParameter(invocation, low));
    ASSIGN_OR_RETURN(options.high, LoadParameter(invocation, high));
    Plan plan;
    return outputs.Deliver(invocation, plan, plan.Threshold(x, options));
  }

  RunsFlags runs;
  std::string low;
  std::string high;
  ThresholdOptions options;
  SelectedFlags outputs;
};

}  // namespace

void AddSelectCommands(Parser& parser) {
  parser.Add<TopK>("topk", "The k largest along an axis, best first; ties go to the lowest index",
                   "sales.csv -k 3 --by revenue --per region");
  parser.Add<Kth>("kth", "The k-th smallest along an axis", "latency.npy -k 1000");
  parser.Add<Quantile>("median", "The exact median", "requests.csv --of ms --per endpoint",
                       {.is_median = true});
  parser.Add<Quantile>("quantile", "Exact quantiles", "latency.npy -q 0.5,0.99");
  parser.Add<Threshold>("threshold", "The elements from one bound to another, in index order",
                        "scores.npy --low 0.9");
}

}  // namespace riffle::cli
