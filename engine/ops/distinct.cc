#include "engine/ops/distinct.h"

#include <algorithm>

#include "engine/ops/gather.h"
#include "engine/ops/sort.h"

namespace riffle::engine {
namespace {

// A small or middling table overflows at about two thirds full; one of the estimated size, as good
// as never.
constexpr int64_t kSmallTableProbes = 32;
constexpr int64_t kMiddlingTableProbes = 192;
constexpr int64_t kSizedTableProbes = 1024;

// 0 if a sort would be quicker.
absl::StatusOr<int64_t> SlotsToHash(Context& context, const Tensor& x) {
  const HashTuning& tuning = context.backend().tuning().hash;
  const int64_t length = x.type.elements();
  const int64_t few = std::min(tuning.most_keys, static_cast<int64_t>(tuning.most_keys_an_element *
                                                                      static_cast<double>(length)));
  int64_t keys = MostKeys(x);
  if (WidthOf(x.type.dtype) > 2 || keys > few) {
    ASSIGN_OR_RETURN(keys, context.backend().EstimateDistinct(
                               {x.data(), x.type.dtype, length, {.salt = ProcessSalt()}}));
  }
  if (keys > few) return 0;
  const auto slots = [&](double each) {
    return static_cast<int64_t>(each * static_cast<double>(keys + 4));
  };
  return std::clamp(tuning.most_sparse_slots, slots(tuning.dense_slots_a_key),
                    slots(tuning.sparse_slots_a_key));
}

// Allocates what is wanted of each group, and what they will be put in order by.
absl::StatusOr<Distinct> Allocate(Context& context, const Tensor& x, int64_t count,
                                  const DistinctOptions& options, bool reorders) {
  Distinct distinct{count};
  if (options.wants_values || (reorders && options.sorted)) {
    ASSIGN_OR_RETURN(distinct.values, context.Allocate(x.type.WithShape({count})));
  }
  if (options.wants_firsts || !options.sorted) {
    ASSIGN_OR_RETURN(distinct.firsts, context.Allocate({options.index_dtype, {count}}));
  }
  if (options.wants_counts) {
    ASSIGN_OR_RETURN(distinct.counts, context.Allocate({Dtype::kInt64, {count}}));
  }
  return distinct;
}

GroupFacts FactsOf(const Distinct& distinct) {
  return {WriteElements(distinct.values), WriteIndices(distinct.firsts),
          distinct.counts.data<int64_t>()};
}

// Returns which group went to each place.
absl::StatusOr<Tensor> Reorder(Context& context, Distinct& distinct, bool sorted) {
  Tensor& by = sorted ? distinct.values : distinct.firsts;
  ASSIGN_OR_RETURN(const Sorted order,
                   SortColumn(context, by, {by.type.dtype}, /*wants_values=*/true,
                              NarrowestIndexDtype(distinct.count)));
  by = order.values;
  for (Tensor* fact : {&distinct.values, &distinct.firsts, &distinct.counts}) {
    if (fact == &by || !*fact) continue;
    ASSIGN_OR_RETURN(*fact, GatherAlong(context, *fact, order.indices, 0));
  }
  return order.indices;
}

// Nothing, if the table overflows.
absl::StatusOr<std::optional<Distinct>> ByHashing(Context& context, const Tensor& x,
                                                  int64_t capacity, int64_t most_probes,
                                                  const DistinctOptions& options) {
  const int64_t length = x.type.elements();
  ASSIGN_OR_RETURN(const OwnedTable owned,
                   OwnedTable::Allocate(context, capacity, most_probes, options.wants_counts));
  const KeyTable& table = owned.table;
  ASSIGN_OR_RETURN(const Tensor slots,
                   context.Allocate({Dtype::kUint32, {options.wants_inverse ? length : 0}}));
  const DtypeKind kind = KindOf(x.type.dtype);
  const bool bits_vary = kind == DtypeKind::kFloat || kind == DtypeKind::kBool;
  RETURN_IF_ERROR(context.backend().Tally(
      {x.data(), x.type.dtype, length, table, options.wants_firsts || !options.sorted || bits_vary,
       options.wants_inverse ? slots.data<uint32_t>() : nullptr}));
  ASSIGN_OR_RETURN(const Marked marked, Marked::Where(context, table.slots(), SlotIsTaken{table}));
  ASSIGN_OR_RETURN(const int64_t count, marked.Count(context, table.slots()));
  if (count == table.slots()) return std::nullopt;

  ASSIGN_OR_RETURN(const Tensor taken, marked.List(context, count, Dtype::kInt32));
  ASSIGN_OR_RETURN(Distinct distinct, Allocate(context, x, count, options, /*reorders=*/true));
  RETURN_IF_ERROR(context.ForEach(
      count, DescribeSlot{ReadElements(x), table, ReadIndices(taken), FactsOf(distinct)}));
  ASSIGN_OR_RETURN(const Tensor order, Reorder(context, distinct, options.sorted));
  if (!options.wants_inverse) return distinct;

  uint32_t* numbers = table.not_positions;  // Those have served.
  RETURN_IF_ERROR(
      context.ForEach(count, NumberSlot{ReadIndices(taken), ReadIndices(order), numbers}));
  ASSIGN_OR_RETURN(distinct.inverse, context.Allocate({options.index_dtype, {length}}));
  RETURN_IF_ERROR(context.ForEach(
      length, GroupOfSlot{slots.data<uint32_t>(), numbers, WriteIndices(distinct.inverse)}));
  return distinct;
}

// Nothing, if the keys are too many.
absl::StatusOr<std::optional<Distinct>> TryHashing(Context& context, const Tensor& x,
                                                   const DistinctOptions& options) {
  const HashTuning& tuning = context.backend().tuning().hash;
  const int64_t length = x.type.elements();
  // A sort takes the most memory, so a dry run goes by that.
  if (length < context.backend().step_bound_length() || length > KeyTable::kMaxPositions ||
      context.backend().workspace().dry())
    return std::nullopt;
  ASSIGN_OR_RETURN(std::optional<Distinct> few,
                   ByHashing(context, x, tuning.small_slots, kSmallTableProbes, options));
  if (few) return few;
  if (length >= tuning.middling_length && MostKeys(x) > tuning.middling_slots) {
    ASSIGN_OR_RETURN(few,
                     ByHashing(context, x, tuning.middling_slots, kMiddlingTableProbes, options));
    if (few) return few;
  }
  ASSIGN_OR_RETURN(const int64_t slots, SlotsToHash(context, x));
  if (slots == 0) return std::nullopt;
  return ByHashing(context, x, slots, kSizedTableProbes, options);
}

absl::StatusOr<Distinct> BySorting(Context& context, const Tensor& x,
                                   const DistinctOptions& options) {
  const int64_t length = x.type.elements();
  const Dtype narrow = NarrowestIndexDtype(length + 1);
  const bool needs_order = options.wants_firsts || options.wants_inverse || !options.sorted;
  ASSIGN_OR_RETURN(Sorted sorted, SortColumn(context, x, {x.type.dtype}, /*wants_values=*/true,
                                             needs_order ? std::optional(narrow) : std::nullopt));
  ASSIGN_OR_RETURN(const Marked starts, MarkGroupStarts(context, sorted.values));
  ASSIGN_OR_RETURN(const int64_t count, starts.Count(context, MostKeys(x)));
  ASSIGN_OR_RETURN(Distinct distinct, Allocate(context, x, count, options, !options.sorted));
  {
    ASSIGN_OR_RETURN(const Tensor listed, starts.List(context, count, narrow));
    RETURN_IF_ERROR(
        context.ForEach(count, DescribeRun{ReadElements(sorted.values), ReadIndices(sorted.indices),
                                           ReadIndices(listed), FactsOf(distinct)}));
  }
  sorted.values = {};
  Tensor order;
  if (!options.sorted) {
    ASSIGN_OR_RETURN(order, Reorder(context, distinct, /*sorted=*/false));
  }
  if (!options.wants_inverse || length == 0) {
    ASSIGN_OR_RETURN(distinct.inverse, context.Allocate({options.index_dtype, {0}}));
    return distinct;
  }
  Tensor numbers;
  if (order) {
    ASSIGN_OR_RETURN(numbers, context.Allocate(order.type));
    RETURN_IF_ERROR(
        context.backend().Scatter({count, ReadIndices(order), {}, {}, WriteIndices(numbers)}));
  }
  ASSIGN_OR_RETURN(distinct.inverse, context.Allocate({options.index_dtype, {length}}));
  RETURN_IF_ERROR(
      context.backend().Scatter({length, ReadIndices(sorted.indices), starts.marks(),
                                 ReadIndices(numbers), WriteIndices(distinct.inverse)}));
  return distinct;
}

}  // namespace

int64_t MostKeys(const Tensor& x) {
  const int width = WidthOf(x.type.dtype);
  return std::min(x.type.elements(), width < 8 ? int64_t{1} << 8 * width : INT64_MAX);
}

absl::StatusOr<Distinct> FindDistinct(Context& context, const Tensor& x,
                                      const DistinctOptions& options) {
  ASSIGN_OR_RETURN(std::optional<Distinct> hashed, TryHashing(context, x, options));
  if (hashed) return *std::move(hashed);
  return BySorting(context, x, options);
}

absl::StatusOr<Marked> MarkGroupStarts(Context& context, const Tensor& sorted,
                                       const Marks& earlier) {
  return WithUnsigned(WidthOf(sorted.type.dtype), [&]<class Bits>(Bits) {
    return Marked::Where(context, sorted.type.elements(),
                         StartsGroup<Bits>{{sorted.data(), sorted.type.dtype}, earlier});
  });
}

absl::StatusOr<OwnedTable> OwnedTable::Allocate(Context& context, int64_t capacity,
                                                int64_t most_probes, bool with_counts) {
  capacity = RoundUp(capacity, KeyTable::kBucket);
  most_probes = RoundUp(most_probes, KeyTable::kBucket);
  const int64_t slots = capacity + KeyTable::kBucket;
  const int64_t words = 1 + slots + slots / 2 * (with_counts ? 2 : 1);
  OwnedTable owned{.table = {static_cast<uint32_t>(capacity),
                             static_cast<uint32_t>(std::min(most_probes, capacity)),
                             ProcessSalt()}};
  ASSIGN_OR_RETURN(owned.memory, context.Allocate({Dtype::kInt64, {words}}));
  RETURN_IF_ERROR(context.ForEach(words, Fill{WriteElements(owned.memory), 0}));
  if (context.backend().workspace().dry()) return owned;
  KeyTable& table = owned.table;
  table.overflowed = owned.memory.data<int64_t>() + words - 1;
  table.hashes = owned.memory.data<uint64_t>();
  table.not_positions = reinterpret_cast<uint32_t*>(table.hashes + slots);
  if (with_counts) table.counts = table.not_positions + slots;
  return owned;
}

}  // namespace riffle::engine
