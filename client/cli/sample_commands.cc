// Commands that draw at random.

#include "client/cli/commands.h"
#include "client/cli/table_query.h"

namespace riffle::cli {
namespace {

// What every sampler has.
class DrawFlags {
 public:
  void Define(Flags& flags) {
    flags.Text("--seed", seed_,
               "An integer, or a tensor with one for each row; by default a new one");
    flags.Number<int64_t>("--stream", stream_, "Numbers independent batches under one seed");
    DefineOutput(flags, output_);
  }

  absl::StatusOr<Draws> Load(Invocation& invocation) const {
    ASSIGN_OR_RETURN(std::optional<Parameter> seed, LoadParameter(invocation, seed_));
    return Draws{std::move(seed), stream_};
  }

  const std::string& output() const { return output_; }

  Wanted Result(std::string name, Value value) const {
    return {std::move(name), std::move(value), output_};
  }

 private:
  std::string seed_;
  int64_t stream_ = 0;
  std::string output_;
};

struct Sample {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    flags.Number<int64_t>("-n", n, "How many rows").Required();
    flags.Text("--weights", weights, "A table's column, or a tensor with one for each row");
    table.DefineGroups(flags);
    flags.Switch("--replace", replace, "A row may be drawn more than once");
    draw.Define(flags);
    DefineOutput(flags, indices_path, "--indices", "the rows' positions");
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Draws draws, draw.Load(invocation));
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, input));
    if (is_table && !weights.empty()) table.columns = {weights};
    if (is_table) return table.Sample(invocation, n, draws, draw.output());
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(input));
    if (x.shape().empty()) return Invalid("the input is a scalar, and has no rows");
    const int64_t rows = x.shape().front();
    Plan plan;
    Value indices;
    if (!weights.empty()) {
      ASSIGN_OR_RETURN(const Tensor each, invocation.Load(weights));
      if (each.shape() != Shape{rows})
        return Invalid("the weights have shape ", ToString(each.shape()), ", but there are ", rows,
                       " rows");
      indices = plan.Multinomial(each, {.n = n, .replace = replace, .draws = draws});
    } else if (n < 0 || (!replace && n > rows)) {
      return Invalid("-n is ", n, "; it must be from 0 to the number of rows, ", rows,
                     ", or more with --replace");
    } else {
      indices = replace ? plan.RandInt(0, rows, {n}, draws) : plan.Choice(rows, n, draws);
    }
    return invocation.Deliver(plan, {draw.Result("values", plan.Take(x, indices)),
                                     {"indices", indices, indices_path,
                                      x.type().rank() > 1 ? Shown::kInJson : Shown::kAlways}});
  }

  std::string input;
  int64_t n = 0;
  std::string weights;
  TableQuery table;
  bool replace = false;
  DrawFlags draw;
  std::string indices_path;
};

struct RandInt {
  void Define(Flags& flags) {
    flags.Number<int64_t>("--low", low, "The least; by default 0");
    flags.Number<int64_t>("--high", high, "One more than the greatest").Required();
    flags.Numbers("--shape", shape, "The result's lengths");
    draw.Define(flags);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Draws draws, draw.Load(invocation));
    Plan plan;
    return invocation.Deliver(
        plan,
        {draw.Result("values", plan.RandInt(low, high, {shape.begin(), shape.end()}, draws))});
  }

  int64_t low = 0;
  int64_t high = 0;
  std::vector<int64_t> shape;
  DrawFlags draw;
};

struct Choice {
  void Define(Flags& flags) {
    flags.Number<int64_t>("n", n, "One more than the greatest").Required();
    if (!whole) flags.Number<int64_t>("-k", k, "How many").Required();
    DefineIndexDtype(flags, index_dtype);
    draw.Define(flags);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Draws draws, draw.Load(invocation));
    Plan plan;
    return invocation.Deliver(
        plan, {draw.Result("indices", plan.Choice(n, whole ? n : k, draws, index_dtype))});
  }

  bool whole = false;
  int64_t n = 0;
  int64_t k = 0;
  IndexDtype index_dtype = IndexDtype::kInt64;
  DrawFlags draw;
};

struct Multinomial {
  void Define(Flags& flags) {
    DefineInput(flags, input, "weights");
    flags.Number<int64_t>("-n", options.n, "How many for each row").Required();
    flags.Switch("--no-replace", no_replace, "Draw no index twice");
    DefineOffsets(flags, offsets);
    DefineIndexDtype(flags, options.index_dtype);
    draw.Define(flags);
  }

  absl::Status Run(Invocation& invocation) {
    options.replace = !no_replace;
    ASSIGN_OR_RETURN(const Tensor weights, invocation.Load(input));
    ASSIGN_OR_RETURN(options.offsets, LoadOptional(invocation, offsets));
    ASSIGN_OR_RETURN(options.draws, draw.Load(invocation));
    Plan plan;
    return invocation.Deliver(plan, {draw.Result("indices", plan.Multinomial(weights, options))});
  }

  std::string input;
  std::string offsets;
  bool no_replace = false;
  MultinomialOptions options;
  DrawFlags draw;
};

struct SampleLogits {
  void Define(Flags& flags) {
    DefineInput(flags, input, "logits");
    flags.Text("--temperature", temperature,
               "A number, or a tensor with one for each row; 0 picks the best");
    flags.Text("--top-k", top_k, "Keep only so many of the best");
    flags.Text("--top-p", top_p, "Then keep the fewest whose probability reaches this");
    DefineIndexDtype(flags, options.index_dtype);
    draw.Define(flags);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Tensor logits, invocation.Load(input));
    ASSIGN_OR_RETURN(options.temperature, LoadParameter(invocation, temperature));
    ASSIGN_OR_RETURN(options.top_k, LoadParameter(invocation, top_k));
    ASSIGN_OR_RETURN(options.top_p, LoadParameter(invocation, top_p));
    ASSIGN_OR_RETURN(options.draws, draw.Load(invocation));
    Plan plan;
    return invocation.Deliver(plan, {draw.Result("indices", plan.SampleLogits(logits, options))});
  }

  std::string input;
  std::string temperature;
  std::string top_k;
  std::string top_p;
  LogitsOptions options;
  DrawFlags draw;
};

struct PerfectTile {
  void Define(Flags& flags) {
    flags.Text("extents", extents, "An integer, or a tensor of them").Required();
    flags.Number<int64_t>("--parts", options.parts, "How many factors").Required();
    flags.Text("--max-innermost", max_innermost, "The most that the last may be");
    flags.Text("--decision", decision, "A tensor of earlier factors, to repair in place of a draw");
    draw.Define(flags);
  }

  absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const std::optional<Parameter> given, LoadParameter(invocation, extents));
    if (!given) return Invalid("extents is empty");
    ASSIGN_OR_RETURN(options.max_innermost, LoadParameter(invocation, max_innermost));
    ASSIGN_OR_RETURN(options.decision, LoadOptional(invocation, decision));
    ASSIGN_OR_RETURN(options.draws, draw.Load(invocation));
    Plan plan;
    return invocation.Deliver(plan, {draw.Result("factors", plan.PerfectTile(*given, options))});
  }

  std::string extents;
  std::string max_innermost;
  std::string decision;
  TileOptions options;
  DrawFlags draw;
};

struct Candidate {
  void Define(Flags& flags) {
    DefineInput(flags, input, "candidates");
    if (weighted) flags.Text("weights", weights, "A tensor with one for each candidate").Required();
    flags.Text("--decision", decision,
               "An earlier one, or a tensor of them, to replay in place of a draw");
    draw.Define(flags);
    if (weighted) DefineOutput(flags, decision_path, "--decision-output", "the position drawn");
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Tensor candidates, invocation.Load(input));
    CandidateOptions options;
    ASSIGN_OR_RETURN(options.decision, LoadParameter(invocation, decision));
    ASSIGN_OR_RETURN(options.draws, draw.Load(invocation));
    Plan plan;
    if (!weighted)
      return invocation.Deliver(plan, {draw.Result("values", plan.Location(candidates, options))});
    ASSIGN_OR_RETURN(const Tensor each, invocation.Load(weights));
    const Decided<Value> decided = plan.Categorical(candidates, each, options);
    return invocation.Deliver(
        plan, {draw.Result("value", decided.value), {"decision", decided.decision, decision_path}});
  }

  bool weighted = false;
  std::string input;
  std::string weights;
  std::string decision;
  DrawFlags draw;
  std::string decision_path;
};

}  // namespace

void AddSampleCommands(Parser& parser) {
  parser.Add<Sample>("sample", "Some rows, at random", "rows.csv -n 100 --weights w --seed 1");
  parser.Add<RandInt>("randint", "Unbiased integers in a range",
                      "--low 1 --high 7 --shape 10 --seed 1");
  parser.Add<Choice>("choice", "k distinct integers below n, in random order",
                     "1000000 -k 10 --seed 1");
  parser.Add<Choice>("permutation", "The integers below n, in random order", "1000 -o order.npy",
                     {.whole = true});
  parser.Add<Multinomial>("multinomial", "Indices drawn by each row's weights",
                          "weights.npy -n 10 --seed 1");
  parser.Add<SampleLogits>("sample-logits", "One index for each row of logits",
                           "logits.npy --top-k 50 --top-p 0.9");
  parser.Add<PerfectTile>("perfect-tile", "Factors whose product is an extent, uniformly",
                          "1024 --parts 4 --max-innermost 16");
  parser.Add<Candidate>("categorical", "One candidate, drawn by weight", "unrolls.npy weights.npy",
                        {.weighted = true});
  parser.Add<Candidate>("location", "One of some ascending integers, uniformly",
                        "loops.npy --decision 5");
}

}  // namespace riffle::cli
