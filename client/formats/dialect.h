// How a file of delimited text is laid out: from flags, or else from its first rows. What those
// leave in doubt is an error that names the flag.

#ifndef RIFFLE_CLIENT_FORMATS_DIALECT_H_
#define RIFFLE_CLIENT_FORMATS_DIALECT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/records.h"

namespace riffle::formats {

struct DialectOptions {
  std::optional<char> delimiter;
  int64_t skip = 0;               // Lines.
  std::optional<int64_t> footer;  // Lines at the end, blank ones aside.
  std::optional<bool> has_header;
};

struct Dialect {
  // `names` are the columns that the query asks for, which can settle a doubt.
  static absl::StatusOr<Dialect> Of(std::string_view text, const DialectOptions& options,
                                    std::span<const std::string> names);

  // By its name, in any letter case if that leaves one; or by its number, from 1.
  absl::StatusOr<size_t> Find(const std::string& name) const;

  Delimited source;
  std::optional<std::string_view> header;  // As it stands in the text.
  std::vector<std::string> columns;        // Their numbers, if there is no header.
  size_t body = 0;                         // Where the rows start.
};

// The error for a row that has another number of cells than the first.
Flaw WrongWidth(size_t offset, size_t cells, size_t expected);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_DIALECT_H_
