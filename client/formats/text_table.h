// Delimited text as a table: where its rows lie, and the columns that a query names.

#ifndef RIFFLE_CLIENT_FORMATS_TEXT_TABLE_H_
#define RIFFLE_CLIENT_FORMATS_TEXT_TABLE_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/column_types.h"
#include "client/formats/dialect.h"
#include "riffle/column.h"

namespace riffle::formats {

struct ColumnRequest {
  size_t place;
  Role role;
  ColumnType type = ColumnType::kAuto;
};

struct ReadOptions {
  // Besides the usual spellings.
  std::vector<std::string> missing;
  // Called from one thread at a time with each stretch of the text that has been read.
  std::function<void(std::string_view)> on_read;
  size_t chunk_bytes = size_t{2} << 20;
};

struct TextColumn {
  Column column;
  Reading reading;
};

class TextTable {
 public:
  // The dialect's text must outlive the table.
  static absl::StatusOr<TextTable> Read(Dialect dialect, std::span<const ColumnRequest> requests,
                                        const ReadOptions& options);

  const Dialect& dialect() const { return dialect_; }
  int64_t rows() const { return std::ssize(spans_); }
  // In the order of the requests.
  std::vector<TextColumn>& columns() { return columns_; }
  const std::vector<TextColumn>& columns() const { return columns_; }

  size_t OffsetOf(int64_t row) const { return spans_[row] >> kLengthBits; }
  // Without its line break.
  std::string_view Raw(int64_t row) const {
    return {dialect_.source.text.data() + OffsetOf(row), spans_[row] & Delimited::kMaxRecordBytes};
  }
  void Prefetch(int64_t row) const { __builtin_prefetch(&spans_[row]); }

  static constexpr int kLengthBits = 24;

 private:
  Dialect dialect_;
  std::vector<uint64_t> spans_;  // An offset above a length.
  std::vector<TextColumn> columns_;
};

// The columns whose first rows hold numbers or times.
std::vector<size_t> NumericColumns(const Dialect& dialect, const ReadOptions& options);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_TEXT_TABLE_H_
