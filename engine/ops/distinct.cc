#include "engine/ops/distinct.h"

#include <algorithm>

#include "engine/ops/gather.h"
#include "engine/ops/sort.h"

namespace riffle::engine {
namespace {

Hashing HashingOf(const Tensor& x, KeyTable table) {
  return {x.data(), x.type.dtype, x.type.elements(), table};
}

// 0 if a sort would be quicker.
absl::StatusOr<int64_t> SlotsToHash(Context& context, const Tensor& x) {
  const HashTuning& tuning = context.backend().tuning().hash;
  const int64_t length = x.type.elements();
  if (length < tuning.least_elements || length > KeyTable::kMaxPositions) return 0;
  const int64_t few = std::min(tuning.most_keys, static_cast<int64_t>(tuning.most_keys_an_element *
                                                                      static_cast<double>(length)));
  int64_t keys = MostKeys(x);
  if (WidthOf(x.type.dtype) > 2 || keys > few) {
    ASSIGN_OR_RETURN(keys,
                     context.backend().EstimateDistinct(HashingOf(x, {.salt = ProcessSalt()})));
  }
  if (keys > few || context.backend().workspace().dry()) return 0;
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

// Nothing, if the table fills up.
absl::StatusOr<std::optional<Distinct>> ByHashing(Context& context, const Tensor& x, int64_t slots,
                                                  const DistinctOptions& options) {
  ASSIGN_OR_RETURN(const TalliedKeys tallied, TalliedKeys::Of(context, x, slots));
  KeySlot* table = tallied.table.slots;
  ASSIGN_OR_RETURN(const Marked marked, Marked::Where(context, slots + 1, SlotIsTaken{table}));
  ASSIGN_OR_RETURN(const int64_t count, marked.Count(context, slots));
  if (count >= slots) return std::nullopt;
  ASSIGN_OR_RETURN(const Tensor taken, marked.List(context, count, Dtype::kInt32));
  ASSIGN_OR_RETURN(Distinct distinct, Allocate(context, x, count, options, /*reorders=*/true));
  RETURN_IF_ERROR(context.ForEach(
      count, DescribeSlot{ReadElements(x), table, ReadIndices(taken), FactsOf(distinct)}));
  ASSIGN_OR_RETURN(const Tensor order, Reorder(context, distinct, options.sorted));
  if (options.wants_inverse) {
    RETURN_IF_ERROR(
        context.ForEach(count, NumberSlot{table, ReadIndices(taken), ReadIndices(order)}));
    ASSIGN_OR_RETURN(distinct.inverse, tallied.Find(context, x, -1, options.index_dtype));
  }
  return distinct;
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
  Tensor numbers;
  if (!options.sorted) {
    ASSIGN_OR_RETURN(const Tensor order, Reorder(context, distinct, /*sorted=*/false));
    if (!options.wants_inverse) return distinct;
    ASSIGN_OR_RETURN(numbers, context.Allocate(order.type));
    RETURN_IF_ERROR(
        context.ForEach(count, InvertPermutation{ReadIndices(order), WriteIndices(numbers)}));
  }
  if (options.wants_inverse) {
    ASSIGN_OR_RETURN(distinct.inverse, context.Allocate({options.index_dtype, {length}}));
    RETURN_IF_ERROR(context.ForEach(
        length, ScatterGroups{ReadIndices(sorted.indices), starts.marks(), ReadIndices(numbers),
                              WriteIndices(distinct.inverse)}));
  }
  return distinct;
}

}  // namespace

int64_t MostKeys(const Tensor& x) {
  const int width = WidthOf(x.type.dtype);
  return std::min(x.type.elements(), width < 8 ? int64_t{1} << 8 * width : INT64_MAX);
}

absl::StatusOr<Distinct> FindDistinct(Context& context, const Tensor& x,
                                      const DistinctOptions& options) {
  ASSIGN_OR_RETURN(const int64_t slots, SlotsToHash(context, x));
  if (slots > 0) {
    ASSIGN_OR_RETURN(std::optional<Distinct> hashed, ByHashing(context, x, slots, options));
    if (hashed) return *std::move(hashed);
  }
  return BySorting(context, x, options);
}

absl::StatusOr<Marked> MarkGroupStarts(Context& context, const Tensor& sorted,
                                       const Marks& earlier) {
  return WithUnsigned(WidthOf(sorted.type.dtype), [&]<class Bits>(Bits) {
    return Marked::Where(context, sorted.type.elements(),
                         StartsGroup<Bits>{{sorted.data(), sorted.type.dtype}, earlier});
  });
}

absl::StatusOr<TalliedKeys> TalliedKeys::Of(Context& context, const Tensor& x, int64_t slots) {
  ASSIGN_OR_RETURN(Buffer memory, context.backend().workspace().AllocateArray<KeySlot>(slots + 1));
  const KeyTable table{memory->data<KeySlot>(), slots, ProcessSalt()};
  RETURN_IF_ERROR(context.backend().Tally(HashingOf(x, table)));
  return TalliedKeys{std::move(memory), table};
}

absl::StatusOr<Tensor> TalliedKeys::Find(Context& context, const Tensor& x, int64_t missing,
                                         Dtype index_dtype) const {
  ASSIGN_OR_RETURN(Tensor found, context.Allocate({index_dtype, x.type.shape}));
  if (x.type.elements() > 0)
    RETURN_IF_ERROR(context.backend().Find(HashingOf(x, table), missing, WriteIndices(found)));
  return found;
}

}  // namespace riffle::engine
