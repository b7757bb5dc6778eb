// How to read a column, from what its cells look like. Doubt is an error that names a cell and a
// flag.

#ifndef RIFFLE_CLIENT_FORMATS_COLUMN_TYPES_H_
#define RIFFLE_CLIENT_FORMATS_COLUMN_TYPES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "client/formats/cell_kinds.h"
#include "client/formats/records.h"

namespace riffle::formats {

// What a query does with a column.
enum class Role : uint8_t {
  kOrder,
  kGroup,   // Text serves for anything, since only equality matters.
  kNumber,  // Or a time.
};

// What the user may say that a column is.
enum class ColumnType : uint8_t { kAuto, kText, kNumber, kDecimalComma, kDayFirst, kMonthFirst };
inline constexpr std::array<std::string_view, 6> kColumnTypeNames = {
    "auto", "text", "number", "decimal-comma", "dmy", "mdy"};

enum class Reading : uint8_t { kText, kSigned, kUnsigned, kWithPoint, kWithComma, kTime };

// How many of a column's cells are of each kind, and the first of each.
class Census {
 public:
  // All that counts of a cell besides its text.
  struct Entry {
    explicit Entry(const Cell& cell) : kind(cell.kind), is_negative(cell.with_point < 0) {}

    Cell::Kind kind;
    bool is_negative;
  };

  void Add(Entry entry, std::string_view text, size_t offset) {
    if (counts_[entry.kind]++ == 0) examples_[entry.kind] = {offset, std::string(text)};
    has_negative_ |= entry.is_negative;
    shortest_ = std::min(shortest_, text.size());
    longest_ = std::max(longest_, text.size());
  }
  // For cells that come after these.
  void Add(const Census& later);

  std::variant<Reading, Flaw> Decide(const std::string& column, Role role, ColumnType type,
                                     char delimiter) const;

 private:
  class Decision;

  std::array<int64_t, Cell::kKinds> counts_{};
  std::array<Flaw, Cell::kKinds> examples_{};
  bool has_negative_ = false;
  size_t shortest_ = SIZE_MAX;
  size_t longest_ = 0;
};

// After what the type lets be changed.
Cell ClassifyAs(ColumnType type, std::string_view text);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_COLUMN_TYPES_H_
