#include "client/formats/records.h"

#include <algorithm>

namespace riffle::formats {
namespace {

std::string_view WithoutLineBreak(std::string_view line) {
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view WithoutBlanks(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

}  // namespace

int64_t Delimited::LineAt(size_t offset) const {
  return 1 + std::ranges::count(text.substr(0, offset), line_break);
}

size_t Delimited::LineEnd(size_t offset) const {
  const size_t found = text.find(line_break, offset);
  return found == std::string_view::npos ? text.size() : found + 1;
}

RecordReader::RecordReader(const Delimited& source) : source_(source) {
  // Not strict, since a quote inside a plain cell, as in 5" disk, can mean only itself.
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, source.delimiter);
  csv_set_blk_size(&parser_, 1 << 16);
}

void RecordReader::OnCell(void* text, size_t size, void* self) {
  RecordReader& reader = *static_cast<RecordReader*>(self);
  const size_t place = reader.cells_.size();
  reader.has_stray_break_ |= reader.has_ended_;
  if (place == reader.unquoted_.size()) reader.unquoted_.emplace_back();
  reader.cells_.emplace_back(reader.unquoted_[place].assign(static_cast<const char*>(text), size));
}

void RecordReader::OnEnd(int /*byte*/, void* self) {
  static_cast<RecordReader*>(self)->has_ended_ = true;
}

std::optional<Flaw> RecordReader::Read(size_t& offset) {
  cells_.clear();
  const size_t end = source_.LineEnd(offset);
  raw_ = WithoutLineBreak(source_.text.substr(offset, end - offset));
  if (end - offset > Delimited::kMaxRecordBytes || raw_.contains('"') ||
      raw_.contains(source_.line_break == '\n' ? '\r' : '\n'))
    return Unquote(offset);
  SplitInPlace();
  offset = end;
  return std::nullopt;
}

void RecordReader::SplitInPlace() {
  for (std::string_view rest = raw_;;) {
    const size_t end = rest.find(source_.delimiter);
    cells_.push_back(WithoutBlanks(rest.substr(0, end)));
    if (end == std::string_view::npos) return;
    rest.remove_prefix(end + 1);
  }
}

std::optional<Flaw> RecordReader::Unquote(size_t& offset) {
  const size_t start = offset;
  has_ended_ = false;
  int lines = 0;
  for (; !has_ended_ && offset < source_.text.size(); ++lines) {
    const size_t end = source_.LineEnd(offset);
    if (end - start > Delimited::kMaxRecordBytes)
      return Flaw{start,
                  " starts a row of 16 MiB or more; it may have a quote that is never closed"};
    csv_parse(&parser_, &source_.text[offset], end - offset, OnCell, OnEnd, this);
    offset = end;
  }
  if (!has_ended_) csv_parse(&parser_, "\n", 1, OnCell, OnEnd, this);
  raw_ = WithoutLineBreak(source_.text.substr(start, offset - start));
  // A stray quote could otherwise swallow the rows up to the next one.
  if (!has_ended_ || (lines > 1 && !HasStrictQuotes()))
    return Flaw{start,
                " has a quote that is not closed; a quote inside a quoted cell must be doubled"};
  // Unless libcsv is between rows, the line went on after the break that ended the record.
  if (has_stray_break_ || parser_.pstate != 0)
    return Flaw{start, " has a line break of another kind inside it; put that cell in quotes"};
  return std::nullopt;
}

bool RecordReader::HasStrictQuotes() const {
  csv_parser strict{};
  csv_init(&strict, CSV_STRICT);
  csv_set_delim(&strict, source_.delimiter);
  csv_set_blk_size(&strict, raw_.size() + 1);
  const bool parsed =
      csv_parse(&strict, raw_.data(), raw_.size(), nullptr, nullptr, nullptr) == raw_.size();
  csv_free(&strict);
  return parsed;
}

std::string CsvCell(std::string text, char delimiter) {
  const auto is_special = [&](char c) {
    return c == delimiter || c == '"' || c == '\r' || c == '\n';
  };
  if (std::ranges::none_of(text, is_special) && !text.starts_with(' ') && !text.ends_with(' '))
    return text;
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

}  // namespace riffle::formats
