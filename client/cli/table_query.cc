#include "client/cli/table_query.h"

#include <array>

#include "absl/strings/match.h"
#include "client/cli/files.h"
#include "client/cli/table_output.h"
#include "proto/elements.h"
#include "riffle/tables.h"

namespace riffle::cli {
namespace {

using formats::Role;

constexpr std::array kTensorFlags = {
    "--axis",   "--flat",     "--offsets", "--offsets-output", "--indices", "--inverse-indices",
    "--counts", "--unsorted", "--nans",    "--replace"};

auto Appender(std::vector<std::string>& names) {
  return [&names](const std::string& name) {
    names.push_back(name);
    return name.empty() ? Invalid("a column's name is empty") : absl::OkStatus();
  };
}

// Takes any ":desc" or ":asc" off each name, and says which are descending.
std::vector<bool> TakeDirections(std::vector<std::string>& names, bool by_default) {
  std::vector<bool> descending;
  for (std::string& name : names) {
    const bool down = absl::EndsWithIgnoreCase(name, ":desc");
    const bool marked = down || absl::EndsWithIgnoreCase(name, ":asc");
    if (marked) name.erase(name.rfind(':'));
    descending.push_back(marked ? down : by_default);
  }
  if (names.empty()) descending.push_back(by_default);
  return descending;
}

std::vector<Column> ColumnsOf(const TableInput& input, size_t begin, size_t end = SIZE_MAX) {
  std::vector<Column> columns;
  for (size_t i = begin; i < std::min(end, input.places.size()); ++i)
    columns.push_back(input.table.columns()[i].column);
  return columns;
}

std::vector<tables::SortKey> KeysOf(const TableInput& input, const std::vector<bool>& descending) {
  std::vector<tables::SortKey> keys;
  keys.reserve(descending.size());
  for (size_t i = 0; i < descending.size(); ++i)
    keys.push_back({input.table.columns()[i].column, descending[i]});
  return keys;
}

// The server would name a row's number, and not its line.
absl::Status CheckWeights(const TableInput& input) {
  const Tensor& weights = input.table.columns()[0].column.values;
  const ElementReader reader{weights.bytes().data(), ElementType(weights.dtype())};
  for (int64_t row = 0; row < input.table.rows(); ++row) {
    if (reader[row] >= 0 && std::isfinite(reader[row])) continue;
    return formats::Flaw{input.table.OffsetOf(row),
                         Text(": the weight ", NumberText(reader.type, reader.BitsAt(row)),
                              " in column ", Quote(input.NameOf(0)), " is negative or infinite")}
        .In(input.table.dialect().source);
  }
  return absl::OkStatus();
}

}  // namespace

Flag TableQuery::DefineColumns(Flags& flags, const std::string& name, const std::string& help) {
  return flags.Custom(name, "COLUMN", /*list=*/true, Appender(columns), help);
}

Flag TableQuery::DefineGroups(Flags& flags) {
  return flags.Custom("--per", "COLUMN", /*list=*/true, Appender(groups),
                      "In a table, for each group of rows that agree in these");
}

absl::StatusOr<bool> TableQuery::Applies(Invocation& invocation, const std::string& source) {
  source_ = source;
  ASSIGN_OR_RETURN(const Invocation::SourceKind kind, invocation.KindOf(source));
  const bool names_columns = !columns.empty() || !groups.empty();
  if (kind <= Invocation::SourceKind::kOneColumn && names_columns)
    return Invalid(SourceName(source), " is a tensor, so it has no columns to name");
  if (kind != Invocation::SourceKind::kTable && !names_columns) return false;
  for (const char* flag : kTensorFlags) {
    if (invocation.Has(flag))
      return Invalid(flag, " is for tensors, but ", SourceName(source), " is a table");
  }
  return true;
}

absl::StatusOr<TableInput> TableQuery::Read(Invocation& invocation, std::vector<std::string> names,
                                            Role role, bool may_have_none) const {
  if (names.empty() && !may_have_none) names.emplace_back();
  std::vector<NamedColumn> wanted;
  wanted.reserve(names.size() + groups.size());
  for (const std::string& name : names) wanted.push_back({name, role});
  for (const std::string& name : groups) wanted.push_back({name, Role::kGroup});
  return invocation.LoadTable(source_, wanted);
}

absl::Status TableQuery::Sort(Invocation& invocation, bool descending, bool only_rows,
                              const std::string& output) const {
  std::vector<std::string> names = columns;
  const std::vector<bool> directions = TakeDirections(names, descending);
  ASSIGN_OR_RETURN(TableInput input, Read(invocation, names, Role::kOrder));
  ASSIGN_OR_RETURN(const Client client, invocation.Server());
  ASSIGN_OR_RETURN(const Tensor rows, tables::Sort(client, KeysOf(input, directions)));
  if (only_rows) return invocation.Deliver({}, {{"indices", rows, output}});
  return TableOutput{input, rows}.Write(output, invocation.format());
}

absl::Status TableQuery::TopK(Invocation& invocation, int64_t k, bool largest,
                              const std::string& output) const {
  std::vector<std::string> names = columns;
  const std::vector<bool> directions = TakeDirections(names, largest);
  ASSIGN_OR_RETURN(const TableInput input, Read(invocation, names, Role::kOrder));
  ASSIGN_OR_RETURN(const Client client, invocation.Server());
  ASSIGN_OR_RETURN(const Tensor rows, tables::TopK(client, k, KeysOf(input, directions),
                                                   ColumnsOf(input, directions.size())));
  return TableOutput{input, rows}.Write(output, invocation.format());
}

absl::Status TableQuery::Quantile(Invocation& invocation, const std::vector<double>& q,
                                  QuantileMethod method, const std::string& output) const {
  ASSIGN_OR_RETURN(const TableInput input, Read(invocation, columns, Role::kNumber));
  const size_t count = input.places.size() - groups.size();
  ASSIGN_OR_RETURN(const Client client, invocation.Server());
  ASSIGN_OR_RETURN(
      const tables::Summary summary,
      tables::Quantile(client, q, ColumnsOf(input, 0, count), ColumnsOf(input, count), method));
  TableOutput table{
      input, summary.rows,
      std::vector(input.places.begin() + static_cast<int64_t>(count), input.places.end())};
  for (size_t i = 0; i < summary.columns.size(); ++i) {
    table.computed.push_back(
        {tables::QuantileName(input.NameOf(i / q.size()), q[i % q.size()]), summary.columns[i],
         input.table.columns()[i / q.size()].reading == formats::Reading::kWithComma});
  }
  return table.Write(output, invocation.format());
}

absl::Status TableQuery::Unique(Invocation& invocation, const std::string& output) const {
  ASSIGN_OR_RETURN(const TableInput input, Read(invocation, columns, Role::kGroup));
  ASSIGN_OR_RETURN(const Client client, invocation.Server());
  ASSIGN_OR_RETURN(const tables::Summary summary, tables::Unique(client, ColumnsOf(input, 0)));
  return TableOutput{input, summary.rows, input.places, {{"count", summary.columns[0]}}}.Write(
      output, invocation.format());
}

absl::Status TableQuery::Sample(Invocation& invocation, int64_t n, const Draws& draws,
                                const std::string& output) const {
  ASSIGN_OR_RETURN(const TableInput input,
                   Read(invocation, columns, Role::kNumber, /*may_have_none=*/true));
  tables::SampleOptions options{.n = n, .per = ColumnsOf(input, columns.size()), .draws = draws};
  if (!columns.empty()) {
    RETURN_IF_ERROR(Within(CheckWeights(input), SourceName(source_)));
    options.weights = input.table.columns()[0].column;
  }
  ASSIGN_OR_RETURN(const Client client, invocation.Server());
  ASSIGN_OR_RETURN(const Tensor rows, tables::Sample(client, input.table.rows(), options));
  return TableOutput{input, rows}.Write(output, invocation.format());
}

}  // namespace riffle::cli
