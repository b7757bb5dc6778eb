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
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "riffle/tensor.h"

namespace riffle {
namespace internal {
struct PlanState;
}  // namespace internal

// A result of one of a plan's steps.
struct Value {
  uint64_t plan_id = 0;
  int step = 0;
  std::string result;
};

using Operand = std::variant<Tensor, Value>;

// An axis, negative from the last; or, as `kFlat`, the whole tensor in row-major order.
using Axis = std::optional<int64_t>;
inline constexpr Axis kFlat = std::nullopt;

enum class Nans : uint8_t { kLast, kFirst };
enum class IndexDtype : uint8_t { kInt64, kInt32 };

struct TopKOptions {
  int64_t k = 1;
  Axis axis = -1;
  bool largest = true;
  // If false, results come in index order.
  bool sorted = true;
  Nans nans = Nans::kLast;
  // n + 1 non-decreasing positions, from 0 to the length, split a 1-D input into segments. A short
  // segment gives all it has, and indices are positions in the whole input.
  std::optional<Operand> offsets;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct KthOptions {
  // From 1; negative to count from the largest.
  int64_t k = 1;
  Axis axis = -1;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct SortOptions {
  Axis axis = -1;
  bool descending = false;
  Nans nans = Nans::kLast;
  // As in TopKOptions.
  std::optional<Operand> offsets;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

struct SortedOrderOptions {
  // One for each key; or none, for all ascending.
  std::vector<bool> descending;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

enum class Side : uint8_t { kLeft, kRight };

struct SearchSortedOptions {
  // Whether to go before or after equal elements.
  Side side = Side::kLeft;
  // The order that the sorted tensor is in.
  bool descending = false;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

// T is Value in a plan, and Tensor from a client.
template <class T>
struct Selected {
  T values;
  T indices;
  // Where each segment's results start, if the input had offsets.
  std::optional<T> offsets;
};

template <class T>
struct Keyed {
  T keys;
  T values;
};

// A field of an operation's message in operations.proto, such as "k" or "along.axis".
struct Argument {
  std::string_view field;
  std::variant<bool, int64_t, Operand, std::vector<bool>, std::vector<int64_t>,
               std::vector<Operand>>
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
