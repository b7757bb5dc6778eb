#include "client/cli/table_input.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "client/cli/files.h"
#include "client/cli/progress.h"
#include "client/tables/keys.h"
#include "proto/elements.h"

namespace riffle::cli {
namespace {

using formats::ColumnType;
using formats::Dialect;
using formats::Role;

constexpr char kParquetAdvice[] =
    "it is Parquet, which Python reads: r.tables.topk(pyarrow.parquet.read_table(path), 3, "
    "by=\"revenue\", "
    "per=\"region\"), with r = riffle.connect()";

std::string_view TextOf(const OwnedBytes& file) {
  return {reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()};
}

// For each of the file's columns.
absl::StatusOr<std::vector<ColumnType>> TypesOf(const Dialect& dialect,
                                                std::span<const std::string> flags) {
  std::vector<ColumnType> types(dialect.columns.size());
  for (const std::string& flag : flags) {
    const size_t colon = flag.find_last_of(":=");
    const auto* name =
        std::ranges::find(formats::kColumnTypeNames, std::string_view(flag).substr(colon + 1));
    if (name == formats::kColumnTypeNames.end()) {
      return Invalid("--type is ", Quote(flag), "; it must be COLUMN:TYPE, and the type one of ",
                     absl::StrJoin(formats::kColumnTypeNames, ", ", absl::StreamFormatter()));
    }
    const auto type = static_cast<ColumnType>(name - formats::kColumnTypeNames.begin());
    if (colon == std::string::npos) {
      std::ranges::fill(types, type);
    } else {
      ASSIGN_OR_RETURN(const size_t place, dialect.Find(flag.substr(0, colon)));
      types[place] = type;
    }
  }
  return types;
}

absl::StatusOr<size_t> PlaceOf(const Dialect& dialect, const NamedColumn& column) {
  if (!column.name.empty()) return dialect.Find(column.name);
  if (dialect.columns.size() == 1) return 0;
  const std::string first(dialect.header.value_or(dialect.source.text.substr(
      dialect.body, dialect.source.LineEnd(dialect.body) - dialect.body - 1)));
  return Invalid("it has ", dialect.columns.size(), " columns, as in ", Quote(first),
                 "; name one with ", column.role == Role::kNumber ? "--of" : "--by",
                 " or as FILE:COLUMN, or if those are decimal commas, use --delimiter ';'");
}

absl::StatusOr<TableInput> ReadTable(OwnedBytes file, const TextFlags& flags,
                                     std::span<const NamedColumn> columns, bool every_number) {
  const std::string_view text = TextOf(file);
  if (text.starts_with("PAR1") && text.ends_with("PAR1")) return Invalid(kParquetAdvice);
  std::vector<std::string> names;
  for (const NamedColumn& column : columns) {
    if (!column.name.empty()) names.push_back(column.name);
  }
  ASSIGN_OR_RETURN(Dialect dialect, Dialect::Of(text, flags.dialect, names));
  ASSIGN_OR_RETURN(std::vector<ColumnType> types, TypesOf(dialect, flags.types));
  int64_t done = 0;
  const auto total = static_cast<int64_t>(dialect.source.text.size() - dialect.body);
  const formats::ReadOptions options{flags.missing, [&](std::string_view part) {
                                       done = done % total +
                                              std::ssize(part);  // The text may be read twice.
                                       if (total > 32 * kMiB) DrawProgress("reading", done, total);
                                     }};
  std::vector<formats::ColumnRequest> requests;
  for (const NamedColumn& column : columns) {
    ASSIGN_OR_RETURN(const size_t place, PlaceOf(dialect, column));
    if (column.role == Role::kNumber && types[place] == ColumnType::kText)
      return Invalid("column ", Quote(dialect.columns[place]),
                     " must hold numbers, but --type makes it text");
    requests.push_back({place, column.role, types[place]});
  }
  if (columns.empty() && every_number) {
    for (const size_t place : formats::NumericColumns(dialect, options)) {
      if (types[place] != ColumnType::kText)
        requests.push_back({place, Role::kNumber, types[place]});
    }
    if (requests.empty()) return Invalid("no column holds numbers");
  }
  ASSIGN_OR_RETURN(formats::TextTable table,
                   formats::TextTable::Read(std::move(dialect), requests, options));
  TableInput input{std::move(file), std::move(table)};
  for (const formats::ColumnRequest& request : requests) input.places.push_back(request.place);
  return input;
}

}  // namespace

absl::StatusOr<TableInput> TableInput::Read(const std::string& path, OwnedBytes file,
                                            const TextFlags& flags,
                                            std::span<const NamedColumn> columns,
                                            bool every_number) {
  absl::StatusOr<TableInput> input = ReadTable(std::move(file), flags, columns, every_number);
  RETURN_IF_ERROR(Within(input.status(), SourceName(path)));
  return input;
}

absl::StatusOr<Tensor> TableInput::Numbers() const {
  Column column = table.columns()[0].column;
  const ElementReader reader{column.values.bytes().data(), ElementType(column.values.dtype())};
  const bool is_short_integer = reader.type.dtype == Dtype::kInt32;
  if (!reader.type.has_nan() && (column.missing || is_short_integer)) {
    if (!is_short_integer && column.missing) {
      for (int64_t i = 0; i < table.rows(); ++i) {
        if (std::abs(reader[i]) >= 0x1p53)
          return Invalid(
              "the numbers have gaps, and are too long for the floats that could mark those; sort "
              "them with --by 1");
      }
    }
    const auto wide = std::make_shared<std::vector<int64_t>>(table.rows());
    for (int64_t i = 0; i < table.rows(); ++i)
      (*wide)[i] =
          column.missing ? std::bit_cast<int64_t>(reader[i]) : static_cast<int64_t>(reader[i]);
    column.values = Tensor({column.missing ? Dtype::kFloat64 : Dtype::kInt64, {table.rows()}},
                           std::as_bytes(std::span(*wide)), wide);
  }
  return column.missing ? tables::Filled(column, ElementType(column.values.dtype()).nan())
                        : column.values;
}

bool IsBareNumbers(const OwnedBytes& file, const TextFlags& flags) {
  const absl::StatusOr<Dialect> dialect = Dialect::Of(TextOf(file), flags.dialect, {});
  if (!dialect.ok() || dialect->header || dialect->columns.size() != 1 ||
      std::ranges::contains(flags.types, "text") || std::ranges::contains(flags.types, "1:text"))
    return false;
  return !formats::NumericColumns(*dialect, {flags.missing}).empty();
}

}  // namespace riffle::cli
