// The records of delimited text, with where each lies in the text. libcsv reads those with quotes.

#ifndef RIFFLE_CLIENT_FORMATS_RECORDS_H_
#define RIFFLE_CLIENT_FORMATS_RECORDS_H_

#include <csv.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/status.h"

namespace riffle::formats {

// Delimited text, and how it is split.
struct Delimited {
  static constexpr size_t kMaxRecordBytes = (1 << 24) - 1;

  // From 1.
  int64_t LineAt(size_t offset) const;
  // Where the line that has this offset ends, after its line break.
  size_t LineEnd(size_t offset) const;

  std::string_view text;
  char delimiter = ',';
  char line_break = '\n';
};

// An error at an offset. Counting lines takes a pass, so it is put off until the error is certain.
struct Flaw {
  absl::Status In(const Delimited& source) const {
    return Invalid("line ", source.LineAt(offset), what);
  }

  size_t offset;
  std::string what;
};

class RecordReader {
 public:
  explicit RecordReader(const Delimited& source);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader() { csv_free(&parser_); }

  // Reads the record that starts at `offset`, and moves that past it. After a flaw it is spent.
  std::optional<Flaw> Read(size_t& offset);

  // Without its line break.
  std::string_view raw() const { return raw_; }
  // Whether it has nothing but delimiters and blanks.
  bool is_empty() const { return std::ranges::all_of(cells_, &std::string_view::empty); }
  // Unquoted, and without the blanks around them. They last until the next `Read`.
  std::span<const std::string_view> cells() const { return cells_; }

 private:
  static void OnCell(void* text, size_t size, void* self);
  static void OnEnd(int byte, void* self);
  void SplitInPlace();
  std::optional<Flaw> Unquote(size_t& offset);
  bool HasStrictQuotes() const;

  Delimited source_;
  csv_parser parser_{};
  std::string_view raw_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;  // Growing moves none of them.
  bool has_ended_ = false;
  bool has_stray_break_ = false;
};

// In quotes if it needs them.
std::string CsvCell(std::string text, char delimiter);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_RECORDS_H_
