// Assertions on statuses and tensors.

#ifndef RIFFLE_TESTS_SUPPORT_CHECKS_H_
#define RIFFLE_TESTS_SUPPORT_CHECKS_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "absl/status/statusor.h"
#include "riffle/plan.h"

namespace riffle::test {

// Throws, which fails the test, if there is no value.
template <class T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode code,
                                      std::string_view cause) {
  if (status.code() == code && std::string(status.message()).contains(cause)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << status;
}

template <class T>
testing::AssertionResult IsInvalid(const absl::StatusOr<T>& result, std::string_view cause) {
  return Fails(result.status(), absl::StatusCode::kInvalidArgument, cause);
}

inline testing::AssertionResult SameBytes(const Tensor& got, const Tensor& want) {
  if (got.type() != want.type()) {
    return testing::AssertionFailure()
           << "got " << got.type().dtype_name() << ToString(got.shape()) << ", not "
           << want.type().dtype_name() << ToString(want.shape());
  }
  const auto differs = std::ranges::mismatch(got.bytes(), want.bytes()).in2;
  if (differs == want.bytes().end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "element " << (differs - want.bytes().begin()) / WidthOf(want.dtype()) << " of "
         << ToString(want.shape()) << " differs";
}

inline testing::AssertionResult SameSelection(const absl::StatusOr<Selected<Tensor>>& got,
                                              const Selected<Tensor>& want) {
  if (!got.ok()) return testing::AssertionFailure() << got.status();
  if (auto same = SameBytes(got->indices, want.indices); !same) return same << " in indices";
  if (auto same = SameBytes(got->values, want.values); !same) return same << " in values";
  return SameBytes(got->offsets.value_or(Tensor()), want.offsets.value_or(Tensor()));
}

}  // namespace riffle::test

#endif  // RIFFLE_TESTS_SUPPORT_CHECKS_H_
