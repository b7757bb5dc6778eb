// Some rows of delimited text, or a summary of its groups, on their way out.

#ifndef RIFFLE_CLIENT_CLI_TABLE_OUTPUT_H_
#define RIFFLE_CLIENT_CLI_TABLE_OUTPUT_H_

#include <span>
#include <string>
#include <vector>

#include "client/cli/print.h"
#include "client/cli/table_input.h"

namespace riffle::cli {

struct ComputedColumn {
  std::string name;
  Column column;
  bool decimal_comma = false;
};

struct TableOutput {
  // To a file if there is a path, and otherwise to standard output.
  absl::Status Write(const std::string& path, Format format) const;

  const TableInput& input;
  Tensor rows;
  // The places of the input's columns that are kept, if not all of them are.
  std::optional<std::vector<size_t>> kept;
  std::vector<ComputedColumn> computed;
};

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_TABLE_OUTPUT_H_
