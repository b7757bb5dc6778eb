// RapidCheck generators for tensors' arguments. A failure prints the seed that reproduces it.

#ifndef RIFFLE_TESTS_SUPPORT_PROPERTIES_H_
#define RIFFLE_TESTS_SUPPORT_PROPERTIES_H_

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <functional>

#include "riffle/plan.h"
#include "tests/support/data.h"

namespace riffle::test {

inline void ForAll(const std::function<void()>& property) { rc::detail::checkGTest(property); }

inline void Require(const testing::AssertionResult& result) {
  if (!result) RC_FAIL(result.message());
}

// Inclusive, and no narrower in the early cases.
inline int64_t Between(int64_t least, int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool Coin() { return Between(0, 1) == 1; }

inline IndexDtype AnyIndexDtype() { return Coin() ? IndexDtype::kInt32 : IndexDtype::kInt64; }

template <class Choices>
auto OneOf(const Choices& choices) {
  return choices[Between(0, std::ssize(choices) - 1)];
}

// From 0 to `most`, with each order of magnitude as likely as another.
inline int64_t AnyMagnitude(int64_t most) {
  const int64_t top = (int64_t{1} << Between(0, std::bit_width<uint64_t>(most))) - 1;
  return std::min(Between(top / 2, top + 1), most);
}

// Up to four axes, none empty, and up to `most` elements.
inline Shape AnyShape(int64_t most) {
  Shape shape(Between(1, 4));
  for (int64_t& length : shape) {
    length = std::max<int64_t>(AnyMagnitude(most), 1);
    most /= length;
  }
  std::swap(shape.front(), shape[Between(0, std::ssize(shape) - 1)]);
  return shape;
}

// Segments of very different lengths, empty ones among them.
inline std::vector<int64_t> AnyOffsets() {
  const int64_t longest = AnyMagnitude(60'000);
  std::vector<int64_t> offsets(1 + AnyMagnitude(std::min<int64_t>(300'000 / (longest + 1), 200)));
  for (size_t i = 1; i < offsets.size(); ++i) offsets[i] = offsets[i - 1] + AnyMagnitude(longest);
  return offsets;
}

inline int64_t AnyAxisOf(const Shape& shape) {
  return Between(-std::ssize(shape), std::ssize(shape) - 1);
}

inline int64_t LengthAlong(const Tensor& x, Axis axis) {
  return axis ? x.shape()[(*axis + x.type().rank()) % x.type().rank()] : x.type().elements();
}

inline Tensor AnyTensor(const std::vector<Dtype>& dtypes, const Shape& shape) {
  const Dtype dtype = OneOf(dtypes);
  const Pattern pattern = OneOf(kPatterns);
  RC_LOG() << NameOf(dtype) << ToString(shape) << ", pattern " << static_cast<int>(pattern) << '\n';
  return Generate(dtype, shape, pattern, Between(0, 1 << 30));
}

}  // namespace riffle::test

#endif  // RIFFLE_TESTS_SUPPORT_PROPERTIES_H_
