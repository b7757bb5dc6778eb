#include "client/formats/dialect.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/cell_kinds.h"

namespace riffle::formats {
namespace {

constexpr size_t kSampleRows = 100;
constexpr size_t kSampleBytes = 1 << 16;
constexpr std::string_view kDelimiters = "\t;|,";

struct Row {
  size_t offset;
  size_t end;
  std::string_view raw;
  std::vector<std::string> cells;
};

// The first rows under one delimiter.
struct Sample {
  Sample(const Delimited& source, size_t offset) : source(source) {
    RecordReader reader(source);
    std::map<size_t, size_t> widths;
    for (const size_t first = offset; offset < source.text.size() && rows.size() < kSampleRows &&
                                      (rows.size() < 3 || offset - first < kSampleBytes);) {
      const size_t start = offset;
      flaw = reader.Read(offset);
      if (flaw) break;
      if (reader.is_empty()) continue;
      rows.push_back({start, offset, reader.raw(), {reader.cells().begin(), reader.cells().end()}});
      const size_t count = ++widths[reader.cells().size()];
      if (std::pair(count, reader.cells().size()) > std::pair(agreeing, width))
        std::tie(agreeing, width) = std::pair(count, reader.cells().size());
    }
  }

  bool is_even() const { return !flaw && width > 1 && agreeing == rows.size(); }

  // The first row that has every one of the names, if there are any.
  const Row* RowNaming(std::span<const std::string> names) const {
    const auto found = std::ranges::find_if(rows, [&](const Row& row) {
      return std::ranges::all_of(names, [&](const std::string& name) {
        return std::ranges::any_of(
            row.cells, [&](const std::string& cell) { return absl::EqualsIgnoreCase(cell, name); });
      });
    });
    return names.empty() || found == rows.end() ? nullptr : &*found;
  }
  bool StartsWith(std::span<const std::string> names) const {
    return !rows.empty() && RowNaming(names) == rows.data();
  }

  Delimited source;
  std::vector<Row> rows;
  std::optional<Flaw> flaw;
  size_t width = 0;  // The commonest.
  size_t agreeing = 0;
};

bool IsValue(std::string_view cell) { return Classify(cell).IsValue(); }

bool IsPosition(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, absl::ascii_isdigit);
}

absl::StatusOr<Sample> ChooseDelimiter(Delimited source, size_t offset,
                                       std::span<const std::string> names) {
  std::vector<Sample> samples;
  for (const char delimiter : kDelimiters) {
    source.delimiter = delimiter;
    samples.emplace_back(source, offset);
  }
  // A delimiter that the text lacks leaves one column, in which commas may be decimal marks.
  const auto is_single = [](const Sample& sample) {
    return sample.width == 1 && sample.agreeing == sample.rows.size() && !sample.flaw;
  };
  const auto merit = [&](const Sample& sample) {
    const bool named = sample.StartsWith(names);
    const bool splits_header = named && sample.rows[0].cells.size() > 1;
    return std::tuple(
        splits_header && sample.is_even(), splits_header, named && is_single(sample),
        sample.is_even(),
        sample.width > 1 && 2 * sample.agreeing > sample.rows.size() ? sample.agreeing : 0,
        is_single(sample), is_single(sample) && sample.source.delimiter == ',');
  };
  std::ranges::stable_sort(samples, std::greater(), merit);
  const Sample& best = samples[0];
  const Sample& next = samples[1];
  if (!best.is_even() || merit(best) != merit(next) || best.source.delimiter == '\t') return best;
  const bool has_decimal_commas =
      next.source.delimiter == ',' &&
      std::ranges::all_of(best.rows.back().cells, [](const std::string& cell) {
        return !cell.contains(',') || IsValue(cell);
      });
  if (has_decimal_commas) return best;
  return Invalid("both ", Quote({&best.source.delimiter, 1}), " and ",
                 Quote({&next.source.delimiter, 1}),
                 " split every line evenly; choose one with --delimiter");
}

absl::StatusOr<bool> HasHeader(const Sample& sample, std::span<const std::string> names) {
  const std::vector<std::string>& first = sample.rows[0].cells;
  if (!std::ranges::all_of(names, IsPosition)) return true;
  if (!names.empty() && sample.StartsWith(names) &&
      std::ranges::any_of(names, [&](const std::string& name) {
        size_t number = 0;
        return !absl::SimpleAtoi(name, &number) || number > first.size();
      }))
    return true;
  bool has_word = false;
  for (size_t c = 0; c < first.size(); ++c) {
    if (IsValue(first[c]) || IsMissing(first[c])) continue;
    has_word = true;
    const auto below = std::span(sample.rows).subspan(1);
    const auto values = std::ranges::count_if(
        below, [&](const Row& row) { return c < row.cells.size() && IsValue(row.cells[c]); });
    const auto blanks = std::ranges::count_if(
        below, [&](const Row& row) { return c >= row.cells.size() || IsMissing(row.cells[c]); });
    if (2 * values > std::ssize(below) - blanks) return true;
  }
  if (!has_word || (!names.empty() && std::ranges::any_of(first, IsValue))) return false;
  return Flaw{sample.rows[0].offset,
              Text(", ", Quote(sample.rows[0].raw),
                   ", could be a header or a row; say which with --header or --no-header")}
      .In(sample.source);
}

// A title has another number of cells than the table, or else lacks the names that a later row has.
absl::Status CheckNoTitle(const Sample& sample, std::span<const std::string> names) {
  const Row* header = std::ranges::all_of(names, IsPosition) ? nullptr : sample.RowNaming(names);
  if (header != nullptr && header != sample.rows.data() && header->cells.size() != sample.width)
    header = nullptr;
  if (header == nullptr)
    header = &*std::ranges::find(sample.rows, sample.width,
                                 [](const Row& row) { return row.cells.size(); });
  if (header == sample.rows.data()) return absl::OkStatus();
  const int64_t line = sample.source.LineAt(header->offset);
  return Flaw{
      sample.rows[0].offset,
      Text(", ", Quote(sample.rows[0].raw), ", does not fit the table that starts on line ", line,
           "; if it is a title, use --skip ", line - 1, ", or else check --delimiter")}
      .In(sample.source);
}

// Where the last line starts that holds more than delimiters.
size_t LastLine(const Delimited& source) {
  const size_t last = source.text.find_last_not_of(Text(" \r\n", std::string(kDelimiters)));
  return last == std::string_view::npos ? 0 : source.text.rfind(source.line_break, last) + 1;
}

// A spreadsheet's last row often sums the others, and would win every top-k.
absl::Status CheckNoTotal(const Delimited& source) {
  constexpr std::array<std::string_view, 3> kLabels = {"total", "totals", "grand total"};
  const size_t start = LastLine(source);
  RecordReader reader(source);
  if (size_t offset = start; reader.Read(offset) || std::ranges::none_of(reader.cells(), IsValue))
    return absl::OkStatus();
  const auto label = std::ranges::find_if_not(reader.cells(), &std::string_view::empty);
  if (!std::ranges::contains(kLabels,
                             absl::AsciiStrToLower(absl::StripSuffix(std::string(*label), ":"))))
    return absl::OkStatus();
  return Flaw{start, Text(", ", Quote(reader.raw()),
                          ", looks like a total; leave it out with --footer 1, or keep it with "
                          "--footer 0")}
      .In(source);
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t swapped =
          diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({swapped, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Flaw WrongWidth(size_t offset, size_t cells, size_t expected) {
  return {
      offset,
      Text(" has ", cells, cells == 1 ? " cell" : " cells", ", but the table has ", expected,
           "; put quotes around a cell that holds the delimiter, or check --delimiter and --skip")};
}

absl::StatusOr<Dialect> Dialect::Of(std::string_view text, const DialectOptions& options,
                                    std::span<const std::string> names) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string_view start = text.substr(0, kSampleBytes);
  Delimited source{text, ',', !start.contains('\n') && start.contains('\r') ? '\r' : '\n'};
  if (const size_t nul = start.find('\0'); nul != std::string_view::npos)
    return Flaw{nul,
                " has a zero byte, so this is not UTF-8 text; if it is UTF-16, save it as UTF-8"}
        .In(source);
  for (int64_t line = 0; line < options.footer.value_or(0) && !text.empty(); ++line)
    source.text = text = text.substr(0, LastLine(source));
  size_t offset = 0;
  for (int64_t line = 0; line < options.skip && offset < text.size(); ++line)
    offset = source.LineEnd(offset);
  std::optional<char> delimiter = options.delimiter;
  // Excel's way to name the delimiter.
  if (const std::string_view line = text.substr(offset, 6);
      line.size() == 6 && line.starts_with("sep=") && (line[5] == '\r' || line[5] == '\n')) {
    delimiter = delimiter.value_or(line[4]);
    offset = source.LineEnd(offset);
  }
  source.delimiter = delimiter.value_or(',');
  ASSIGN_OR_RETURN(const Sample sample,
                   delimiter ? Sample(source, offset) : ChooseDelimiter(source, offset, names));
  if (sample.rows.empty()) return sample.flaw ? sample.flaw->In(source) : Invalid("it is empty");
  RETURN_IF_ERROR(CheckNoTitle(sample, names));
  if (!options.footer && sample.rows.size() > 2) RETURN_IF_ERROR(CheckNoTotal(sample.source));

  const Row& first = sample.rows[0];
  ASSIGN_OR_RETURN(const bool has_header,
                   options.has_header ? *options.has_header : HasHeader(sample, names));
  if (has_header) return Dialect{sample.source, first.raw, first.cells, first.end};
  Dialect dialect{sample.source, std::nullopt, {}, first.offset};
  for (size_t c = 1; c <= first.cells.size(); ++c) dialect.columns.push_back(Text(c));
  return dialect;
}

absl::StatusOr<size_t> Dialect::Find(const std::string& name) const {
  for (const bool exact : {true, false}) {
    const auto matches = [&](const std::string& column) {
      return exact ? column == name : absl::EqualsIgnoreCase(column, name);
    };
    const auto count = std::ranges::count_if(columns, matches);
    const size_t first = std::ranges::find_if(columns, matches) - columns.begin();
    if (count == 1) return first;
    if (count > 1)
      return Invalid(count, " columns are named ", Quote(name), "; give a number, such as ",
                     first + 1);
  }
  if (size_t number = 0; IsPosition(name) && absl::SimpleAtoi(name, &number) && number >= 1 &&
                         number <= columns.size())
    return number - 1;
  if (!header)
    return Invalid("there is no column ", Quote(name),
                   "; with no header, they are numbered from 1 to ", columns.size());

  const auto distance = [&](std::string_view column) {
    return EditDistance(name, column.substr(0, 2 * name.size() + 1));
  };
  const std::string& nearest = *std::ranges::min_element(columns, {}, distance);
  if (distance(nearest) <= std::max<size_t>(name.size() / 3, std::min<size_t>(name.size() - 1, 2)))
    return Invalid("there is no column ", Quote(name), "; did you mean ", Quote(nearest), "?");
  return Invalid(
      "there is no column ", Quote(name), " in the header, ", Quote(*header),
      "; if that is a row, use --no-header and columns' numbers, and if it is a title, --skip");
}

}  // namespace riffle::formats
