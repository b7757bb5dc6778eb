#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "client/tables/keys.h"
#include "proto/elements.h"
#include "proto/status.h"
#include "riffle/tables.h"

namespace riffle::tables {
namespace {

IndexDtype IndexFor(int64_t rows) {
  return rows <= INT32_MAX ? IndexDtype::kInt32 : IndexDtype::kInt64;
}

absl::Status NoColumns(std::string_view argument) {
  return Invalid("`", argument, "` names no column");
}

absl::StatusOr<Tensor> RunOne(const Client& client, const Plan& plan, const Operand& value) {
  ASSIGN_OR_RETURN(std::vector<Tensor> results, client.Run(plan, {value}));
  return std::move(results[0]);
}

// The order rises within each group, so its least are the group's first.
Value FirstOfEach(Plan& plan, const Groups<Value>& groups, int64_t count) {
  return plan.TopK(groups.order, {.k = count, .largest = false, .offsets = groups.offsets}).values;
}

template <class T>
Tensor Owning(std::vector<T> elements, Dtype dtype) {
  const auto owned = std::make_shared<const std::vector<T>>(std::move(elements));
  return {{dtype, {std::ssize(*owned)}}, std::as_bytes(std::span(*owned)), owned};
}

std::vector<int64_t> LengthsOf(const Tensor& offsets) {
  const std::span starts = offsets.values<int64_t>();
  std::vector<int64_t> lengths(starts.size() - 1);
  std::ranges::transform(starts.subspan(1), starts, lengths.begin(), std::minus());
  return lengths;
}

// The rows of a tensor of quantiles, which are null where a group had no values.
void AddQuantileColumns(const Tensor& quantiles, const Tensor& offsets,
                        std::vector<Column>& columns) {
  const std::vector<int64_t> lengths = LengthsOf(offsets);
  std::vector<uint8_t> is_empty(lengths.size());
  std::ranges::transform(lengths, is_empty.begin(), std::logical_not());
  Column column;
  if (std::ranges::contains(is_empty, 1))
    column.missing = Owning(std::move(is_empty), Dtype::kBool);
  const TensorType type = quantiles.type().WithShape({std::ssize(lengths)});
  for (int64_t i = 0; i < quantiles.shape()[0]; ++i) {
    column.values =
        Tensor(type, quantiles.bytes().subspan(i * type.bytes(), type.bytes()), quantiles.owner());
    columns.push_back(column);
  }
}

// Those that are not valid count too, so that the server gets to name them.
int64_t CountNonZero(const Tensor& weights) {
  const ElementReader reader{weights.bytes().data(), ElementType(weights.dtype())};
  int64_t count = 0;
  for (int64_t i = 0, rows = weights.type().elements(); i < rows; ++i)
    count += reader[i] != 0 ? 1 : 0;
  return count;
}

}  // namespace

absl::StatusOr<Tensor> Sort(const Client& client, const std::vector<SortKey>& by) {
  if (by.empty()) return NoColumns("by");
  const int64_t rows = by[0].column.values.type().elements();
  ASSIGN_OR_RETURN(const Keys keys, Keys::Of(client, by, rows));
  Plan plan;
  return RunOne(client, plan,
                plan.SortedOrder(keys.tensors,
                                 {.descending = keys.descending, .index_dtype = IndexFor(rows)}));
}

absl::StatusOr<Tensor> TopK(const Client& client, int64_t k, const std::vector<SortKey>& by,
                            const std::vector<Column>& per) {
  if (by.empty()) return NoColumns("by");
  if (k < 0) return Invalid("k is ", k, "; it must not be negative");
  const int64_t rows = by[0].column.values.type().elements();
  ASSIGN_OR_RETURN(const Keys keys, Keys::Of(client, by, rows));
  ASSIGN_OR_RETURN(const Keys group_keys, Keys::Of(client, per, rows));
  TopKOptions options{
      .k = std::min(k, rows), .largest = keys.descending[0], .index_dtype = IndexFor(rows)};
  Plan plan;
  Operand key = keys.tensors[0];
  if (keys.tensors.size() > 1) {
    // Each row's place in the sort stands for its keys.
    const Value order = plan.SortedOrder(
        keys.tensors, {.descending = keys.descending, .index_dtype = options.index_dtype});
    key = plan.ArgSort(order, {.index_dtype = options.index_dtype});
    options.largest = false;
  }
  if (per.empty()) return RunOne(client, plan, plan.TopK(key, options).indices);
  const Groups<Value> groups = plan.GroupBy(group_keys.tensors, options.index_dtype);
  options.offsets = groups.offsets;
  return RunOne(client, plan,
                plan.Take(groups.order, plan.TopK(plan.Take(key, groups.order), options).indices));
}

absl::StatusOr<Summary> Quantile(const Client& client, const std::vector<double>& q,
                                 const std::vector<Column>& of, const std::vector<Column>& per,
                                 QuantileMethod method) {
  if (of.empty()) return NoColumns("of");
  const int64_t rows = of[0].values.type().elements();
  ASSIGN_OR_RETURN(const Keys keys, Keys::Of(client, per, rows));
  Plan plan;
  std::optional<Groups<Value>> groups;
  if (!per.empty()) groups = plan.GroupBy(keys.tensors, IndexFor(rows));
  const auto grouped = [&](const Tensor& x) {
    return groups ? Operand(plan.Take(x, groups->order)) : Operand(x);
  };
  const Operand all = groups ? Operand(groups->offsets) : Owning<int64_t>({0, rows}, Dtype::kInt64);
  std::vector<Output> outputs = {groups ? Operand(FirstOfEach(plan, *groups, 1))
                                        : Owning<int32_t>({0}, Dtype::kInt32)};
  for (const Column& column : of) {
    RETURN_IF_ERROR(CheckColumn(column, rows));
    Operand values = grouped(column.values);
    Operand offsets = all;
    if (column.missing) {
      const Selected<Value> present = plan.Threshold(
          grouped(*column.missing), {.high = 0, .offsets = all, .index_dtype = IndexFor(rows)});
      values = plan.Take(values, present.indices);
      offsets = present.offsets.value_or(Value());
    }
    outputs.emplace_back(plan.Quantile(values, q, {.method = method, .offsets = offsets}));
    outputs.emplace_back(offsets);
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> results, client.Run(plan, outputs));
  Summary summary{results[0]};
  for (size_t i = 1; i < results.size(); i += 2)
    AddQuantileColumns(results[i], results[i + 1], summary.columns);
  return summary;
}

std::string QuantileName(std::string_view column, double q) {
  return Text(column, absl::StrFormat("_p%.12g", 100 * q));
}

absl::StatusOr<Summary> Unique(const Client& client, const std::vector<Column>& by) {
  if (by.empty()) return NoColumns("by");
  const int64_t rows = by[0].values.type().elements();
  ASSIGN_OR_RETURN(const Keys keys, Keys::Of(client, by, rows));
  Plan plan;
  if (keys.tensors.size() == 1) {
    const Distinct<Value> distinct = plan.Unique(keys.tensors[0], {.index_dtype = IndexFor(rows)});
    ASSIGN_OR_RETURN(
        const std::vector<Tensor> results,
        client.Run(plan, {distinct.indices.value_or(Value()), distinct.counts.value_or(Value())}));
    return Summary{results[0], {{results[1]}}};
  }
  const Groups<Value> groups = plan.GroupBy(keys.tensors, IndexFor(rows));
  ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                   client.Run(plan, {FirstOfEach(plan, groups, 1), groups.offsets}));
  return Summary{results[0], {{Owning(LengthsOf(results[1]), Dtype::kInt64)}}};
}

absl::StatusOr<Tensor> Sample(const Client& client, int64_t rows, const SampleOptions& options) {
  if (options.n < 0) return Invalid("n is ", options.n, "; it must not be negative");
  ASSIGN_OR_RETURN(const Keys keys, Keys::Of(client, options.per, rows));
  Tensor weights;
  int64_t drawable = rows;
  if (options.weights) {
    RETURN_IF_ERROR(CheckColumn(*options.weights, rows));
    ASSIGN_OR_RETURN(weights, Filled(*options.weights, 0));
    drawable = CountNonZero(weights);
  }
  if (options.per.empty() && options.n > drawable)
    return Invalid("n is ", options.n, ", but only ", drawable,
                   options.weights ? " rows have a positive weight" : " rows are there");
  // An order of all the rows is one of each group's too.
  const int64_t count = options.per.empty() ? options.n : drawable;
  Plan plan;
  const Value drawn =
      options.weights
          ? plan.Multinomial(weights, {count, /*replace=*/false, {}, options.draws, IndexFor(rows)})
          : plan.Choice(rows, count, options.draws, IndexFor(rows));
  if (options.per.empty()) return RunOne(client, plan, drawn);
  std::vector<Operand> shuffled;
  shuffled.reserve(keys.tensors.size());
  for (const Operand& key : keys.tensors) shuffled.emplace_back(plan.Take(key, drawn));
  return RunOne(
      client, plan,
      plan.Take(drawn, FirstOfEach(plan, plan.GroupBy(shuffled, IndexFor(rows)), options.n)));
}

}  // namespace riffle::tables
