// Delimited text as a command's input.

#ifndef RIFFLE_CLIENT_CLI_TABLE_INPUT_H_
#define RIFFLE_CLIENT_CLI_TABLE_INPUT_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/text_table.h"
#include "proto/bytes.h"

namespace riffle::cli {

struct TextFlags {
  formats::DialectOptions dialect;
  std::vector<std::string> types;  // Each "COLUMN:TYPE".
  std::vector<std::string> missing;
};

struct NamedColumn {
  std::string name;  // Empty for the only column.
  formats::Role role;
};

struct TableInput {
  // With no columns named, `every_number` asks for all that hold numbers.
  static absl::StatusOr<TableInput> Read(const std::string& path, OwnedBytes file,
                                         const TextFlags& flags,
                                         std::span<const NamedColumn> columns,
                                         bool every_number = false);

  const std::string& NameOf(size_t i) const { return table.dialect().columns[places[i]]; }

  // The first column as a tensor, with NaN for what is missing.
  absl::StatusOr<Tensor> Numbers() const;

  OwnedBytes file;
  formats::TextTable table;
  std::vector<size_t> places;  // Of the table's columns, in the file.
};

// Whether it is one number a line, with no header: a tensor rather than a table.
bool IsBareNumbers(const OwnedBytes& file, const TextFlags& flags);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_TABLE_INPUT_H_
