#include "client/cli/table_output.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <set>

#include "client/cli/cells.h"
#include "client/cli/files.h"
#include "client/cli/tensor_files.h"
#include "client/formats/json_text.h"
#include "client/formats/parallel.h"
#include "proto/elements.h"
#include "proto/host_memory.h"

namespace riffle::cli {
namespace {

using formats::Reading;

constexpr int64_t kRowsABatch = 1 << 15;

// The output's cells, one row at a time.
class Cells {
 public:
  explicit Cells(const TableOutput& output)
      : output_(output),
        table_(output.input.table),
        rows_{output.rows.bytes().data(), ElementType(output.rows.dtype())},
        reader_(table_.dialect().source),
        places_(output.kept.value_or(std::vector<size_t>(table_.dialect().columns.size()))) {
    if (!output.kept) std::iota(places_.begin(), places_.end(), 0);
  }

  size_t size() const { return places_.size() + output_.computed.size(); }
  int64_t RowAt(int64_t i) const { return static_cast<int64_t>(rows_.BitsAt(i)); }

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
      return reader_.cells()[places_[c]];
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

// Formats the output as delimited text or JSON, a batch of rows on each thread.
class Writer {
 public:
  Writer(const TableOutput& output, Format format, bool to_terminal)
      : output_(output),
        dialect_(output.input.table.dialect()),
        is_json_(format == Format::kJson),
        to_terminal_(to_terminal) {}

  absl::Status WriteTo(const std::function<absl::Status(std::string_view)>& sink) {
    ASSIGN_OR_RETURN(std::string start, Start());
    const int64_t rows = output_.rows.type().elements();
    std::vector<std::string> texts(4 * size_t{static_cast<unsigned>(UsableCores())});
    std::vector<absl::Status> statuses(texts.size());
    for (int64_t first = 0; first < rows; first += std::ssize(texts) * kRowsABatch) {
      const int64_t batches = std::min(std::ssize(texts), CeilDiv(rows - first, kRowsABatch));
      formats::RunTasks(batches, [&](int64_t b) {
        const int64_t begin = first + b * kRowsABatch;
        statuses[b] = Batch(begin, std::min(begin + kRowsABatch, rows), texts[b]);
      });
      for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
      RETURN_IF_ERROR(sink(std::exchange(start, "")));
      for (int64_t b = 0; b < batches; ++b) RETURN_IF_ERROR(sink(texts[b]));
    }
    return sink(start + (is_json_ ? "]\n" : ""));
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

  absl::Status Batch(int64_t begin, int64_t end, std::string& text) const {
    constexpr int64_t kAhead = 16;
    const formats::TextTable& table = output_.input.table;
    Cells cells(output_);
    text.clear();
    for (int64_t i = begin; i < end; ++i) {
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
        table.Prefetch(cells.RowAt(std::min(i + 2 * kAhead, end - 1)));
        const std::string_view later = table.Raw(cells.RowAt(std::min(i + kAhead, end - 1)));
        __builtin_prefetch(later.begin());
        __builtin_prefetch(later.end());
        AddLine(table.Raw(cells.RowAt(i)), text);
      }
    }
    return absl::OkStatus();
  }

  const TableOutput& output_;
  const formats::Dialect& dialect_;
  const bool is_json_;
  const bool to_terminal_;
  std::vector<std::string> keys_;
  std::set<std::string> seen_keys_;
};

}  // namespace

absl::Status TableOutput::Write(const std::string& path, Format format) const {
  if (!path.empty()) {
    if (CheckWritable(TensorPath(path)).ok())
      return Invalid("the result is a table, which ", Quote(path),
                     " cannot hold; name a text file");
    PendingFiles files;
    ASSIGN_OR_RETURN(const PendingFiles::Sink sink, files.Open(path));
    RETURN_IF_ERROR(
        Writer(*this, path.ends_with(".json") ? Format::kJson : format, /*to_terminal=*/false)
            .WriteTo([&](std::string_view text) { return sink(std::as_bytes(std::span(text))); }));
    return files.Commit();
  }
  if (IsAligned(format)) {
    Cells cells(*this);
    std::vector<PrintedColumn> columns;
    columns.reserve(cells.size());
    for (size_t c = 0; c < cells.size(); ++c)
      columns.push_back({cells.NameOf(c), [&cells, c](int64_t i) { return cells.TextAt(i, c); },
                         !cells.IsNumeric(c)});
    PrintColumns(columns, rows.type().elements(), format);
    return absl::OkStatus();
  }
  const absl::Status status =
      Writer(*this, format, isatty(STDOUT_FILENO) != 0).WriteTo([](std::string_view text) {
        return std::cout << text ? absl::OkStatus() : absl::CancelledError();
      });
  // Whoever flushes standard output tells a closed pipe from a failure.
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace riffle::cli
