// The flags that make a command a query on a table, and those queries.

#ifndef RIFFLE_CLIENT_CLI_TABLE_QUERY_H_
#define RIFFLE_CLIENT_CLI_TABLE_QUERY_H_

#include <string>
#include <vector>

#include "client/cli/parser.h"

namespace riffle::cli {

class TableQuery {
 public:
  // --by, --of or --weights.
  Flag DefineColumns(Flags& flags, const std::string& name, const std::string& help);
  Flag DefineGroups(Flags& flags);

  // Whether the input is a table: text, unless it is bare numbers and no column is named. Flags
  // that only a tensor takes are then refused, and so are these with a tensor.
  absl::StatusOr<bool> Applies(Invocation& invocation, const std::string& source);

  // `output` is a path, or empty.
  absl::Status Sort(Invocation& invocation, bool descending, bool only_rows,
                    const std::string& output) const;
  absl::Status TopK(Invocation& invocation, int64_t k, bool largest,
                    const std::string& output) const;
  absl::Status Quantile(Invocation& invocation, const std::vector<double>& q, QuantileMethod method,
                        const std::string& output) const;
  absl::Status Unique(Invocation& invocation, const std::string& output) const;
  absl::Status Sample(Invocation& invocation, int64_t n, const Draws& draws,
                      const std::string& output) const;

  std::vector<std::string> columns;
  std::vector<std::string> groups;

 private:
  // The named columns, or the only one, and then the groups'.
  absl::StatusOr<TableInput> Read(Invocation& invocation, std::vector<std::string> names,
                                  formats::Role role, bool may_have_none = false) const;

  std::string source_;
};

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_TABLE_QUERY_H_
