// Seeded inputs, of the kinds that break selection algorithms.

#ifndef RIFFLE_TESTS_SUPPORT_DATA_H_
#define RIFFLE_TESTS_SUPPORT_DATA_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "riffle/tensor.h"

namespace riffle::test {

enum class Pattern : uint8_t {
  kRandomBits,   // So floats include NaNs of both signs and many payloads, and subnormals.
  kExtremes,     // Zeros, infinities, NaNs, subnormals and the ends of the range, heavily tied.
  kAllEqual,     // One of those.
  kMostlyEqual,  // The same, with a few random elements.
  kFewDistinct,
  kNarrowRange,
  kAscending,
  kDescending,
  kPeriodic,
};

inline constexpr std::array kPatterns = {
    Pattern::kRandomBits,  Pattern::kExtremes,    Pattern::kAllEqual,
    Pattern::kMostlyEqual, Pattern::kFewDistinct, Pattern::kNarrowRange,
    Pattern::kAscending,   Pattern::kDescending,  Pattern::kPeriodic};

// The dtypes that have an order; and all of them.
std::vector<Dtype> KeyDtypes();
std::vector<Dtype> AllDtypes();

Tensor Generate(Dtype dtype, const Shape& shape, Pattern pattern, uint64_t seed);

// A tensor whose i-th element `write` stores.
Tensor Build(TensorType type, absl::FunctionRef<void(int64_t i, std::byte* to)> write);

Tensor Integers(const std::vector<int64_t>& values, Dtype dtype = Dtype::kInt64);

inline Tensor WithShape(const Tensor& x, Shape shape) {
  return {x.type().WithShape(std::move(shape)), x.bytes(), x.owner()};
}

}  // namespace riffle::test

#endif  // RIFFLE_TESTS_SUPPORT_DATA_H_
