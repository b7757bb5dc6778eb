#include "tests/support/data.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace riffle::test {
namespace {

std::vector<Dtype> DtypesUpTo(Dtype last) {
  std::vector<Dtype> dtypes;
  for (int number = 1; number <= static_cast<int>(last); ++number)
    dtypes.push_back(static_cast<Dtype>(number));
  return dtypes;
}

std::vector<uint64_t> Extremes(Dtype dtype, int bits) {
  const uint64_t sign = uint64_t{1} << (bits - 1);
  int fraction_bits = bits == 64 ? 52 : 23;
  if (bits <= 16) fraction_bits = dtype == Dtype::kFloat16 ? 10 : bits / 2 - 1;
  const uint64_t infinity = (sign - 1) >> fraction_bits << fraction_bits;
  std::vector<uint64_t> extremes;
  for (const uint64_t magnitude : {uint64_t{0}, uint64_t{1}, uint64_t{1} << fraction_bits,
                                   infinity - 1, infinity, infinity + 1, sign - 2, sign - 1}) {
    extremes.insert(extremes.end(), {magnitude, magnitude | sign});
  }
  return extremes;
}

}  // namespace

std::vector<Dtype> KeyDtypes() { return DtypesUpTo(Dtype::kTimedelta64); }
std::vector<Dtype> AllDtypes() { return DtypesUpTo(Dtype::kComplex128); }

Tensor Build(TensorType type, absl::FunctionRef<void(int64_t, std::byte*)> write) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(type.bytes());
  const int width = WidthOf(type.dtype);
  for (int64_t i = 0, count = type.elements(); i < count; ++i) write(i, &(*bytes)[i * width]);
  return {std::move(type), *bytes, bytes};
}

Tensor Integers(const std::vector<int64_t>& values, Dtype dtype) {
  return Build({dtype, {std::ssize(values)}},
               [&](int64_t i, std::byte* to) { std::memcpy(to, &values[i], WidthOf(dtype)); });
}

Tensor Generate(Dtype dtype, const Shape& shape, Pattern pattern, uint64_t seed) {
  const TensorType type{dtype, shape, KindOf(dtype) == DtypeKind::kTime ? "ns" : ""};
  const int width = WidthOf(dtype);
  const int bits = 8 * std::min(width, 8);
  std::mt19937_64 random(seed);
  const std::vector<uint64_t> extremes = Extremes(dtype, bits);
  const uint64_t constant = extremes[random() % extremes.size()];
  const std::array few = {random(), random(), random(), random(), random()};
  const uint64_t period = random() % 2 == 0 ? uint64_t{2} << random() % 12 : 2 + random() % 1000;
  const auto count = static_cast<uint64_t>(type.elements());
  // Positive in every dtype.
  const auto ramp = [&](uint64_t i, uint64_t steps) {
    return static_cast<uint64_t>((__uint128_t{i} << (bits - 2)) / steps);
  };
  const auto element = [&](uint64_t i) {
    switch (pattern) {
      case Pattern::kExtremes:
        return extremes[random() % extremes.size()];
      case Pattern::kAllEqual:
        return constant;
      case Pattern::kMostlyEqual:
        return random() % 200 == 0 ? random() : constant;
      case Pattern::kFewDistinct:
        return few[random() % few.size()];
      case Pattern::kNarrowRange:
        return few[0] + random() % 300;
      case Pattern::kAscending:
        return ramp(i, count);
      case Pattern::kDescending:
        return ramp(count - i, count);
      case Pattern::kPeriodic:
        return ramp(i % period, period);
      default:
        return random();
    }
  };
  return Build(type, [&](int64_t i, std::byte* to) {
    const std::array words = {element(i), width > 8 ? random() : 0};
    std::memcpy(to, words.data(), width);
  });
}

}  // namespace riffle::test
