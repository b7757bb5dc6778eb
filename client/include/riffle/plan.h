// Several operations that run in one round trip, with nothing but their outputs coming back.
//
//   riffle::Plan plan;
//   const auto best = plan.TopK(scores, {.k = 100});
//   ASSIGN_OR_RETURN(auto rows, client.Run(plan, {plan.Take(payload, best.indices)}));
//
// One order underlies every operation. It is stable in both directions; -0.0 equals +0.0; all NaNs
// are equal, and go last in both directions unless asked otherwise. Values keep their bits.

#ifndef RIFFLE_PLAN_H_
#define RIFFLE_PLAN_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "riffle/arguments.h"

namespace riffle {
namespace internal {
struct PlanState;
}  // namespace internal

// A field of an operation's message in operations.proto, such as "k" or "along.axis". A monostate
// leaves it unset, and a `Parameter` field takes a number or an operand.
struct Argument {
  std::string_view field;
  std::variant<std::monostate, bool, int64_t, double, std::string, Operand, std::vector<bool>,
               std::vector<int64_t>, std::vector<double>, std::vector<Operand>>
      value;
};

// Not thread-safe while it is being built; it can then be run any number of times, from any thread.
// A wrong argument is reported when the plan runs.
class Plan {
 public:
  Plan();
  Plan(const Plan& other);
  Plan& operator=(const Plan& other);
  ~Plan();

  // The first k of each run's sort, so ties go to the lowest index.
  Selected<Value> TopK(const Operand& x, const TopKOptions& options);
  // The last of the k smallest or, for a negative k, of the -k largest.
  Selected<Value> Kth(const Operand& x, const KthOptions& options);
  // Exact, and without overflow. With a list of q, the result's first axis is theirs.
  Value Median(const Operand& x, const MedianOptions& options = {});
  Value Quantile(const Operand& x, double q, const QuantileOptions& options = {});
  Value Quantile(const Operand& x, std::vector<double> q, const QuantileOptions& options = {});
  // The elements of each run that lie between the bounds, in index order.
  Selected<Value> Threshold(const Operand& x, const ThresholdOptions& options);

  // A stable sort, with the indices that the values came from. Only what is used is computed.
  Selected<Value> Sort(const Operand& x, const SortOptions& options = {});
  Value ArgSort(const Operand& x, const SortOptions& options = {});
  // The values are of any dtype, and the keys' shape.
  Keyed<Value> SortByKey(const Operand& keys, const Operand& values,
                         const SortOptions& options = {});
  // The indices that order rows by several 1-D keys, the first foremost.
  Value SortedOrder(std::vector<Operand> keys, const SortedOrderOptions& options = {});
  // Where each of x would go in a 1-D tensor of the same dtype. If that is not sorted, it is an
  // error.
  Value SearchSorted(const Operand& sorted, const Operand& x,
                     const SearchSortedOptions& options = {});

  Distinct<Value> Unique(const Operand& x, const UniqueOptions& options = {});
  // For 1-D keys, the first foremost. The results suit `Take` and any operation's `offsets`.
  Groups<Value> GroupBy(std::vector<Operand> keys, IndexDtype index_dtype = IndexDtype::kInt64);
  // Each element's first position in a 1-D tensor of the same dtype, sorted or not.
  Value Lookup(const Operand& dictionary, const Operand& x, const LookupOptions& options = {});

  // Unbiased integers from `low` up to, and without, `high`.
  Value RandInt(int64_t low, int64_t high, const Shape& shape, const Draws& draws = {});
  // The first k of `Permutation`, at a cost that follows k. There is a row for each seed.
  Value Choice(int64_t n, int64_t k, const Draws& draws = {},
               IndexDtype index_dtype = IndexDtype::kInt64);
  Value Permutation(int64_t n, const Draws& draws = {},
                    IndexDtype index_dtype = IndexDtype::kInt64);
  // n indices for each row or segment of weights.
  Value Multinomial(const Operand& weights, const MultinomialOptions& options);
  Value SampleLogits(const Operand& logits, const LogitsOptions& options = {});
  // For each extent, factors whose product it is, uniformly.
  Value PerfectTile(const Parameter& extents, const TileOptions& options);
  Decided<Value> Categorical(const Operand& candidates, const Operand& weights,
                             const CandidateOptions& options = {});
  // One of some ascending integers, uniformly.
  Value Location(const Operand& candidates, const CandidateOptions& options = {});

  // saturate(round(x / scale) + zero_point), in float32; and back.
  Value Quantize(const Operand& x, const QuantizeOptions& options);
  Value Dequantize(const Operand& x);
  // A mode such as "add", of operands that are quantized or not, with NumPy's broadcasting.
  Value Elementwise(std::string_view mode, std::vector<Operand> operands,
                    const QuantizeOptions& options);

  // As NumPy's functions. An index out of range is an error.
  Value Take(const Operand& x, const Operand& indices, Axis axis = 0);
  Value TakeAlongAxis(const Operand& x, const Operand& indices, Axis axis = -1);
  Value Concat(std::vector<Operand> parts, Axis axis = 0);
  Value Reshape(const Operand& x, const Shape& shape);

  // Any operation, by its name in riffle.v1.Step. Returns its first result. The methods above, and
  // other languages' bindings, are written on this.
  Value AddStep(std::string_view operation, const std::vector<Argument>& arguments);

 private:
  friend class Client;
  std::unique_ptr<internal::PlanState> state_;
};

}  // namespace riffle

#endif  // RIFFLE_PLAN_H_
