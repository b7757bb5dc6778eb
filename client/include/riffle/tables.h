// Queries on tables, each of which is one plan. They take only the columns that they need, and say
// which rows make up the answer.
//
//   ASSIGN_OR_RETURN(Tensor rows, tables::TopK(client, 3, {{revenue, true}}, {region}));
//
// Nulls go last in both directions, form one group, and are skipped by quantiles. Groups come in
// the order of their keys. Rows' numbers are int32 if they fit, and otherwise int64.

#ifndef RIFFLE_TABLES_H_
#define RIFFLE_TABLES_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "riffle/client.h"
#include "riffle/column.h"

namespace riffle::tables {

// Integers that order and tie as the texts' bytes do. `text_at` is called from several threads.
absl::StatusOr<Tensor> RankText(int64_t rows,
                                const std::function<std::string_view(int64_t)>& text_at);

struct SortKey {
  Column column;
  bool descending = false;
};

// A stable sort, the first key foremost.
absl::StatusOr<Tensor> Sort(const Client& client, const std::vector<SortKey>& by);

// The first k of that sort in each group, or all that it has. With no `per`, there is one group.
absl::StatusOr<Tensor> TopK(const Client& client, int64_t k, const std::vector<SortKey>& by,
                            const std::vector<Column>& per = {});

struct Summary {
  // Each group's first, which has its keys.
  Tensor rows;
  std::vector<Column> columns;
};

// A column for each of `of`, and within that for each q. It is null for a group of only nulls.
absl::StatusOr<Summary> Quantile(const Client& client, const std::vector<double>& q,
                                 const std::vector<Column>& of, const std::vector<Column>& per = {},
                                 QuantileMethod method = QuantileMethod::kLinear);

// Such as "ms_p99".
std::string QuantileName(std::string_view column, double q);

// The one column is each group's count.
absl::StatusOr<Summary> Unique(const Client& client, const std::vector<Column>& by);

struct SampleOptions {
  int64_t n = 1;
  // A row with a zero or a null is never drawn.
  std::optional<Column> weights;
  // A short group gives all that it has.
  std::vector<Column> per;
  Draws draws;
};

// Without replacement, in the order drawn.
absl::StatusOr<Tensor> Sample(const Client& client, int64_t rows, const SampleOptions& options);

}  // namespace riffle::tables

#endif  // RIFFLE_TABLES_H_
