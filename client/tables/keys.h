// Columns with nulls as plain tensors.

#ifndef RIFFLE_CLIENT_TABLES_KEYS_H_
#define RIFFLE_CLIENT_TABLES_KEYS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "riffle/tables.h"

namespace riffle::tables {

// Checks that the column is 1-D, in this process, and has so many rows.
absl::Status CheckColumn(const Column& column, int64_t rows);

// With these bits wherever it is null.
absl::StatusOr<Tensor> Filled(const Column& column, uint64_t bits);

// Tensors that sort as the columns do, with nulls last and equal.
struct Keys {
  static absl::StatusOr<Keys> Of(const Client& client, const std::vector<SortKey>& columns,
                                 int64_t rows);
  static absl::StatusOr<Keys> Of(const Client& client, const std::vector<Column>& columns,
                                 int64_t rows);

  std::vector<Operand> tensors;
  std::vector<bool> descending;
};

}  // namespace riffle::tables

#endif  // RIFFLE_CLIENT_TABLES_KEYS_H_
