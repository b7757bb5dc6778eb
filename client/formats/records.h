// The records of delimited text, by libcsv, with where each lies in the text.

#ifndef RIFFLE_CLIENT_FORMATS_RECORDS_H_
#define RIFFLE_CLIENT_FORMATS_RECORDS_H_

#include <csv.h>

#include <cstdint>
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
  // With `wanted`, only the cells at its true places are kept.
  explicit RecordReader(const Delimited& source, std::vector<bool> wanted = {});
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader() { csv_free(&parser_); }

  // Reads the record that starts at `offset`, and moves that past it. After a flaw it is spent.
  std::optional<Flaw> Read(size_t& offset);

  // Without its line break.
  std::string_view raw() const { return raw_; }
  // Whether it has nothing but delimiters and blanks.
  bool is_empty() const { return is_empty_; }
  size_t size() const { return size_; }
  // Unquoted, and without the blanks around them.
  std::span<const std::string> cells() const { return std::span(cells_).first(size_); }

 private:
  static void OnCell(void* text, size_t size, void* self);
  static void OnEnd(int byte, void* self);
  bool HasStrictQuotes() const;

  Delimited source_;
  std::vector<bool> wanted_;
  csv_parser parser_{};
  std::string_view raw_;
  std::vector<std::string> cells_;
  size_t size_ = 0;
  bool is_empty_ = true;
  bool has_ended_ = false;
  bool has_stray_break_ = false;
};

// In quotes if it needs them.
std::string CsvCell(std::string text, char delimiter);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_RECORDS_H_
