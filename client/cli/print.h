// Results on standard output.

#ifndef RIFFLE_CLIENT_CLI_PRINT_H_
#define RIFFLE_CLIENT_CLI_PRINT_H_

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "riffle/tensor.h"

namespace riffle::cli {

// kAuto is a table on a terminal, and CSV elsewhere.
enum class Format : uint8_t { kAuto, kTable, kCsv, kJson };

// Whether that is a table.
bool IsAligned(Format format);

struct PrintedColumn {
  std::string name;
  std::function<std::string(int64_t row)> cell;  // Called from several threads at once.
  bool left_aligned = false;
};

// As a table or CSV. No control character reaches a terminal.
absl::Status PrintColumns(const std::vector<PrintedColumn>& columns, int64_t rows, Format format);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// Tensors of one shape as columns, after their coordinates if they have several axes. A last one
// named "offsets" becomes a column of segment numbers. In JSON, one object of nested lists.
absl::Status PrintTensors(std::span<const NamedTensor> tensors, Format format);

// A list of objects that all have the given keys.
absl::Status PrintRecords(std::span<const std::string> keys, const nlohmann::ordered_json& records,
                          Format format);

// One object; as a table or CSV, a row for each key.
absl::Status PrintRecord(const nlohmann::ordered_json& record, Format format);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_PRINT_H_
