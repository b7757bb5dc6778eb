#include "client/cli/table_output.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include "client/cli/batches.h"
#include "client/cli/cells.h"
#include "client/cli/files.h"
#include "client/cli/tensor_files.h"
#include "client/formats/json_text.h"
#include "proto/elements.h"

namespace riffle::cli {
namespace {

using formats::Reading;

// The output's cells, one row at a time.
class Cells {
 public:
  explicit Cells(const TableOutput& output)
      : output_(output),
        table_(output.input.table),
        rows_{output.rows.bytes().data(), ElementType(output.rows.dtype())},
        reader_(table_.dialect().source),
        places_(output.kept.value_or(std::vector<size_t>(table_.dialect().columns.size()))) {
    if (!output.kept) std::ranges::iota(places_, 0);
  }

  size_t size() const { return places_.size() + output_.computed.size(); }
  int64_t RowAt(int64_t i) const { return static_cast<int64_t>(rows_.BitsAt(i)); }

  void PrefetchAfter(int64_t i, int64_t end, bool with_values) const {
    constexpr int64_t kAhead = 16;
    // A summary of a whole table stands for none of its rows, and there may be none.
    if (places_.empty()) return;
    table_.Prefetch(RowAt(std::min(i + 2 * kAhead, end - 1)));
    const int64_t row = RowAt(std::min(i + kAhead, end - 1));
    __builtin_prefetch(table_.Raw(row).begin());
    __builtin_prefetch(table_.Raw(row).end());
    if (!with_values) return;
    for (const formats::TextColumn& read : table_.columns()) {
      const Tensor& values = read.column.values;
      __builtin_prefetch(&values.bytes()[row * WidthOf(values.dtype())]);
    }
  }

  const std::string& NameOf(size_t c) const {
    return c < places_.size() ? table_.dialect().columns[places_[c]]
                              : output_.computed[c - places_.size()].name;
  }

  bool IsNumeric(size_t c) const {
    return c >= places_.size() ||
           (RequestOf(c) && ReadingOf(c) != Reading::kText && ReadingOf(c) != Reading::kTime);
  }

  std::string TextAt(int64_t i, size_t c) {
    if (c < places_.size()) {
      if (size_t offset = table_.OffsetOf(RowAt(i)); std::exchange(current_, i) != i)
        reader_.Read(offset);
      return std::string(reader_.cells()[places_[c]]);
    }
    const ComputedColumn& computed = output_.computed[c - places_.size()];
    if (IsNull(computed.column, i)) return "";
    std::string text = CellText(computed.column.values, i);
    if (computed.decimal_comma) std::ranges::replace(text, '.', ',');
    return text;
  }

  // A column that the query read as numbers gives numbers. Any other gives its text.
  absl::StatusOr<std::string> JsonAt(int64_t i, size_t c) {
    const std::optional<size_t> request = c < places_.size() ? RequestOf(c) : std::nullopt;
    if (c >= places_.size() || request) {
      const Column& column =
          request ? table_.columns()[*request].column : output_.computed[c - places_.size()].column;
      const int64_t at = request ? RowAt(i) : i;
      if (IsNull(column, at)) return "null";
      if (IsNumeric(c)) return CellJson(column.values, at);
    }
    return formats::JsonString(TextAt(i, c));
  }

 private:
  static bool IsNull(const Column& column, int64_t i) {
    return column.missing && column.missing->bytes()[i] != std::byte{0};
  }

  std::optional<size_t> RequestOf(size_t c) const {
    const auto found = std::ranges::find(output_.input.places, places_[c]);
    return found == output_.input.places.end()
               ? std::nullopt
               : std::optional(found - output_.input.places.begin());
  }
  Reading ReadingOf(size_t c) const { return table_.columns()[RequestOf(c).value_or(0)].reading; }

  const TableOutput& output_;
  const formats::TextTable& table_;
  ElementReader rows_;
  formats::RecordReader reader_;
  std::vector<size_t> places_;
  int64_t current_ = -1;
};

// Formats the output as delimited text or JSON.
class Writer {
 public:
  // To standard output if the path is empty.
  Writer(const TableOutput& output, const std::string& path, Format format)
      : output_(output),
        path_(path),
        dialect_(output.input.table.dialect()),
        is_json_(format == Format::kJson || path.ends_with(".json")),
        to_terminal_(path.empty() && isatty(STDOUT_FILENO) != 0) {}

  absl::Status Write() {
    ASSIGN_OR_RETURN(const std::string start, Start());
    const int64_t rows = output_.rows.type().elements();
    const auto format = [&](int64_t begin, int64_t end, std::string& text) {
      if (begin == 0) text += start;
      RETURN_IF_ERROR(AddRows(begin, end, text));
      if (end == rows && is_json_) text += "]\n";
      return absl::OkStatus();
    };
    if (path_.empty()) return PrintInBatches(rows, format);
    PendingFiles files;
    ASSIGN_OR_RETURN(const PendingFiles::Sink sink, files.Open(path_));
    RETURN_IF_ERROR(WriteInBatches(rows, format, sink));
    return files.Commit();
  }

 private:
  void AddLine(std::string_view line, std::string& text) const {
    if (to_terminal_) {
      // Only tabs that are delimiters get through.
      for (size_t end = 0;
           dialect_.source.delimiter == '\t' && (end = line.find('\t')) != std::string_view::npos;
           line.remove_prefix(end + 1))
        text += Escape(line.substr(0, end)) + '\t';
      text += Escape(line);
    } else {
      text += line;
    }
    text += '\n';
  }

  template <class TextAt>
  void AddCells(size_t count, TextAt text_at, std::string& text) const {
    std::string line;
    for (size_t c = 0; c < count; ++c) {
      if (c > 0) line += dialect_.source.delimiter;
      line += formats::CsvCell(text_at(c), dialect_.source.delimiter);
    }
    AddLine(line, text);
  }

  absl::StatusOr<std::string> Start() {
    const Cells cells(output_);
    std::string text = is_json_ ? "[" : "";
    for (size_t c = 0; is_json_ && c < cells.size(); ++c) {
      ASSIGN_OR_RETURN(const std::string key, formats::JsonString(cells.NameOf(c)));
      if (!seen_keys_.insert(key).second)
        return Invalid("two columns are named ", Quote(cells.NameOf(c)),
                       ", so JSON would lose one");
      keys_.push_back(Text(c == 0 ? "{" : ",", key, ":"));
    }
    if (is_json_) return text;
    if (output_.kept) {
      AddCells(cells.size(), [&](size_t c) { return cells.NameOf(c); }, text);
    } else if (dialect_.header) {
      AddLine(*dialect_.header, text);
    }
    return text;
  }

  absl::Status AddRows(int64_t begin, int64_t end, std::string& text) const {
    Cells cells(output_);
    for (int64_t i = begin; i < end; ++i) {
      cells.PrefetchAfter(i, end, /*with_values=*/is_json_);
      if (is_json_) {
        if (i > 0) text += ',';
        for (size_t c = 0; c < cells.size(); ++c) {
          ASSIGN_OR_RETURN(const std::string value, cells.JsonAt(i, c));
          text.append(keys_[c]).append(value);
        }
        text += '}';
      } else if (output_.kept) {
        AddCells(cells.size(), [&](size_t c) { return cells.TextAt(i, c); }, text);
      } else {
        AddLine(output_.input.table.Raw(cells.RowAt(i)), text);
      }
    }
    return absl::OkStatus();
  }

  const TableOutput& output_;
  const std::string& path_;
  const formats::Dialect& dialect_;
  const bool is_json_;
  const bool to_terminal_;
  std::vector<std::string> keys_;
  std::set<std::string> seen_keys_;
};

}  // namespace

absl::Status TableOutput::Write(const std::string& path, Format format) const {
  if (!path.empty() && CheckWritable(TensorPath(path)).ok())
    return Invalid("the result is a table, which ", Quote(path), " cannot hold; name a text file");
  if (!path.empty() || !IsAligned(format)) return Writer(*this, path, format).Write();
  Cells cells(*this);
  std::vector<PrintedColumn> columns;
  columns.reserve(cells.size());
  std::mutex mutex;
  for (size_t c = 0; c < cells.size(); ++c) {
    const auto cell = [&, c](int64_t i) {
      const std::scoped_lock lock(mutex);
      return cells.TextAt(i, c);
    };
    columns.push_back({cells.NameOf(c), cell, !cells.IsNumeric(c)});
  }
  return PrintColumns(columns, rows.type().elements(), format);
}

}  // namespace riffle::cli
