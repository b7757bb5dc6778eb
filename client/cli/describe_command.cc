// Counts, quantiles and a histogram, of a tensor or of a table's columns.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <limits>

#include "absl/strings/str_join.h"
#include "client/cli/cells.h"
#include "client/cli/commands.h"
#include "client/cli/table_query.h"
#include "client/formats/json_text.h"
#include "proto/elements.h"

namespace riffle::cli {
namespace {

constexpr std::array kQuantileNames = {"p1", "p25", "p50", "p75", "p99"};
constexpr int64_t kBarWidth = 40;

struct Statistic {
  std::string name;
  Tensor values;
  int64_t position = 0;
};

struct Description {
  std::string column;
  std::vector<Statistic> statistics;
  Tensor edges;
  std::vector<int64_t> counts;
};

int64_t CountOf(const Tensor& offsets) { return offsets.values<int64_t>().back(); }

// Round numbers, of equal steps, from at most the least to above the greatest.
std::vector<double> EdgesFor(double least, double greatest, int64_t bins, bool whole) {
  const double rough =
      std::max({greatest / static_cast<double>(bins) - least / static_cast<double>(bins),
                whole ? 1 : 1e-300, std::max(std::abs(least), std::abs(greatest)) * 1e-14});
  const double power = std::floor(std::log10(rough));
  const double unit = std::pow(10, std::abs(power));
  const double digit = power < 0 ? rough * unit : rough / unit;
  const double step = digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10;
  const auto edge = [&](double i) { return power < 0 ? i * step / unit : i * step * unit; };
  double i = std::floor(least / edge(1));
  if (edge(i) > least) --i;
  std::vector<double> edges = {edge(i)};
  while (edges.back() <= greatest) edges.push_back(edge(++i));
  return edges;
}

// Of the finite values, whose least and greatest are given.
absl::Status AddHistogram(const Client& client, const Tensor& x, const Tensor& ends, int64_t bins,
                          Description& to) {
  const ElementReader reader{ends.bytes().data(), ElementType(ends.dtype())};
  const bool is_time = reader.type.is_time();
  const auto edges = std::make_shared<std::vector<double>>(
      EdgesFor(reader[0], reader[1], bins, KindOf(x.dtype()) != DtypeKind::kFloat));
  const auto times = std::make_shared<std::vector<int64_t>>();
  for (const double edge : *edges)
    times->push_back(static_cast<int64_t>(std::clamp(edge, -0x1p63 + 1024, 0x1p63 - 1024)));
  const Shape shape = {std::ssize(*edges)};
  to.edges = is_time ? Tensor(x.type().WithShape(shape), std::as_bytes(std::span(*times)), times)
                     : Tensor({Dtype::kFloat64, shape}, std::as_bytes(std::span(*edges)), edges);
  Plan plan;
  std::vector<Output> outputs;
  for (size_t i = 0; i + 1 < edges->size(); ++i) {
    const Tensor low(to.edges.type().WithShape({}), to.edges.bytes().subspan(8 * i, 8));
    ThresholdOptions from{.low = low, .axis = kFlat};
    if (!is_time) from.high = std::numeric_limits<double>::max();
    outputs.emplace_back(plan.Threshold(x, from).offsets.value_or(Value())).keep = false;
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> at_least, client.Run(plan, outputs));
  for (size_t i = 0; i < at_least.size(); ++i)
    to.counts.push_back(CountOf(at_least[i]) -
                        (i + 1 < at_least.size() ? CountOf(at_least[i + 1]) : 0));
  return absl::OkStatus();
}

absl::StatusOr<Description> DescribeColumn(const Client& client, std::string name,
                                           const Column& column, int64_t bins) {
  Plan prepare;
  Output kept(column.values);
  if (column.missing)
    kept.value =
        prepare.Take(column.values, prepare.Threshold(*column.missing, {.high = 0}).indices);
  kept.keep = true;
  Tensor x = column.values;
  if (x.residence() == nullptr) {
    ASSIGN_OR_RETURN(const std::vector<Tensor> resident, client.Run(prepare, {kept}));
    x = resident[0];
  }
  const bool is_float = KindOf(x.dtype()) == DtypeKind::kFloat;
  const double far = std::numeric_limits<double>::max();
  Plan plan;
  const Operand finite =
      is_float ? Operand(plan.Threshold(x, {.low = -far, .high = far, .axis = kFlat}).values) : x;
  // Integers could not give NaN, as they must if there are none.
  const QuantileOptions exact{
      .method = x.type().elements() > 0 ? QuantileMethod::kLower : QuantileMethod::kLinear,
      .skip_nans = true};
  std::vector<Output> outputs = {
      plan.Threshold(x, {.axis = kFlat}).offsets.value_or(Value()), plan.Quantile(x, {0, 1}, exact),
      plan.Quantile(x, {0.01, 0.25, 0.5, 0.75, 0.99}, {.skip_nans = true}),
      plan.Quantile(finite, {0, 1}, exact)};
  for (Output& output : outputs) output.keep = false;
  ASSIGN_OR_RETURN(const std::vector<Tensor> results, client.Run(plan, outputs));

  const int64_t count = CountOf(results[0]);
  Description description{std::move(name),
                          {{"count", Tensor::Scalar(count)},
                           {"missing", Tensor::Scalar(column.values.type().elements() - count)},
                           {"min", results[1]}}};
  for (int64_t i = 0; const char* quantile : kQuantileNames)
    description.statistics.push_back({quantile, results[2], i++});
  description.statistics.push_back({"max", results[1], 1});
  const ElementReader ends{results[3].bytes().data(), ElementType(results[3].dtype())};
  if (!ends.type.IsNan(ends.BitsAt(0)))
    RETURN_IF_ERROR(AddHistogram(client, x, results[3], bins, description));
  return description;
}

absl::Status PrintJson(std::span<const Description> descriptions, bool is_table) {
  std::vector<std::string> objects;
  for (const Description& each : descriptions) {
    ASSIGN_OR_RETURN(const std::string name, formats::JsonString(each.column));
    std::string& object = objects.emplace_back(is_table ? Text("{\"column\":", name, ",") : "{");
    for (const Statistic& statistic : each.statistics)
      object +=
          Text("\"", statistic.name, "\":", CellJson(statistic.values, statistic.position), ",");
    object += R"("histogram":{"edges":[)";
    for (int64_t i = 0; i < each.edges.type().elements(); ++i)
      object += Text(i > 0 ? "," : "", CellJson(each.edges, i));
    object += Text("],\"counts\":[", absl::StrJoin(each.counts, ","), "]}}");
  }
  std::cout << (is_table ? "[" : "") << absl::StrJoin(objects, ",") << (is_table ? "]\n" : "\n");
  return absl::OkStatus();
}

absl::Status PrintText(std::span<const Description> descriptions, bool is_table, Format format) {
  std::vector<std::array<std::string, 4>> rows;
  for (const Description& each : descriptions) {
    for (const Statistic& statistic : each.statistics)
      rows.push_back({each.column, statistic.name, CellText(statistic.values, statistic.position)});
    for (int64_t i = 0; i < std::ssize(each.counts); ++i) {
      rows.push_back({each.column,
                      Text(CellText(each.edges, i), " to ", CellText(each.edges, i + 1)),
                      Text(each.counts[i]),
                      std::string(CeilDiv(kBarWidth * each.counts[i],
                                          std::max<int64_t>(std::ranges::max(each.counts), 1)),
                                  '#')});
    }
  }
  constexpr std::array kHeader = {"column", "statistic", "value", ""};
  std::vector<PrintedColumn> columns;
  for (size_t c = is_table ? 0 : 1; c < (IsAligned(format) ? 4 : 3); ++c)
    columns.push_back({kHeader.at(c), [&rows, c](int64_t row) { return rows[row][c]; }, c != 2});
  return PrintColumns(columns, std::ssize(rows), format);
}

struct Describe {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    table.DefineColumns(flags, "--of", "In a table; by default every column of numbers");
    flags.Number<int64_t>("--bins", bins,
                          "About how many bars the histogram has at most; by default 12");
  }

  absl::Status Run(Invocation& invocation) {
    if (bins < 1 || bins > 500) return Invalid("--bins is ", bins, "; it must be from 1 to 500");
    ASSIGN_OR_RETURN(const bool is_table, table.Applies(invocation, input));
    std::vector<std::pair<std::string, Column>> columns;
    if (is_table) {
      std::vector<NamedColumn> named;
      named.reserve(table.columns.size());
      for (const std::string& name : table.columns) named.push_back({name, formats::Role::kNumber});
      ASSIGN_OR_RETURN(const TableInput read,
                       invocation.LoadTable(input, named, /*every_number=*/true));
      for (size_t i = 0; i < read.places.size(); ++i)
        columns.emplace_back(read.NameOf(i), read.table.columns()[i].column);
    } else {
      ASSIGN_OR_RETURN(columns.emplace_back().second.values, invocation.Load(input));
    }
    ASSIGN_OR_RETURN(const Client client, invocation.Server());
    std::vector<Description> descriptions;
    for (const auto& [name, column] : columns) {
      ASSIGN_OR_RETURN(descriptions.emplace_back(), DescribeColumn(client, name, column, bins));
    }
    if (invocation.format() == Format::kJson) return PrintJson(descriptions, is_table);
    return PrintText(descriptions, is_table, invocation.format());
  }

  std::string input;
  TableQuery table;
  int64_t bins = 12;
};

}  // namespace

void AddDescribeCommand(Parser& parser) {
  parser.Add<Describe>("describe", "Counts, quantiles and a histogram", "latency.npy");
}

}  // namespace riffle::cli
