// Quantiles are the elements at their ranks in the model's sort, and thresholds a plain filter.

#include <cmath>
#include <cstring>
#include <random>

#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

using model::NumberAt;

std::vector<double> AnyFractions() {
  std::vector<double> q(Between(0, 3) == 0 ? Between(1, 20) : Between(1, 3));
  for (double& one : q)
    one = Coin() ? OneOf(std::array{0.0, 0.25, 0.5, 0.99, 1.0})
                 : static_cast<double>(Between(0, 999'983)) / 999'983;
  return q;
}

std::vector<int64_t> RowOffsets(int64_t rows, int64_t length) {
  std::vector<int64_t> offsets(rows + 1);
  for (int64_t i = 0; i <= rows; ++i) offsets[i] = i * length;
  return offsets;
}

// Whether `got` is the quantile of the sorted elements from `begin` to `end`.
bool IsQuantile(const Tensor& got, int64_t i, const Tensor& sorted, int64_t begin, int64_t end,
                double q, const QuantileOptions& options) {
  int64_t numbers = end - begin;
  while (numbers > 0 && std::isnan(NumberAt(sorted, begin + numbers - 1))) --numbers;
  if (numbers == 0 || (numbers < end - begin && !options.skip_nans))
    return std::isnan(NumberAt(got, i));
  const double place = q * static_cast<double>(numbers - 1);
  const auto at = [&](double rank) { return begin + static_cast<int64_t>(rank); };
  const auto has_bits_of = [&](double rank) {
    const int width = WidthOf(got.dtype());
    if (got.dtype() == Dtype::kBool) return NumberAt(got, i) == NumberAt(sorted, at(rank));
    return std::memcmp(&got.bytes()[i * width], &sorted.bytes()[at(rank) * width], width) == 0;
  };
  if (options.method == QuantileMethod::kLower) return has_bits_of(std::floor(place));
  if (options.method == QuantileMethod::kHigher) return has_bits_of(std::ceil(place));
  if (options.method == QuantileMethod::kNearest) return has_bits_of(std::nearbyint(place));
  if (options.method == QuantileMethod::kInvertedCdf)
    return has_bits_of(std::max(std::ceil(q * static_cast<double>(numbers)) - 1, 0.0));
  const long double a = NumberAt(sorted, at(std::floor(place)));
  const long double b = NumberAt(sorted, at(std::ceil(place)));
  const long double result = NumberAt(got, i);
  if (std::isinf(a) || std::isinf(b))
    return std::isnan(a + b) ? std::isnan(result) : result == a + b;
  const double t = options.method == QuantileMethod::kLinear ? place - std::floor(place) : 0.5;
  const long double unit = KindOf(got.dtype()) == DtypeKind::kTime ? 1 : 0x1p-1074;
  return std::abs(result - (a + (b - a) * t)) <=
         unit + 0x1p-51 * std::max(std::abs(a), std::abs(b));
}

class Quantile : public Served {
 protected:
  // For the last axis, or offsets.
  void RequireQuantiles(const Tensor& x, const std::vector<int64_t>& offsets,
                        QuantileOptions options) const {
    const std::vector<double> q = AnyFractions();
    const DtypeKind kind = KindOf(x.dtype());
    const bool may_pick = kind == DtypeKind::kFloat || kind == DtypeKind::kTime ||
                          std::ranges::adjacent_find(offsets) == offsets.end();
    options.method = static_cast<QuantileMethod>(may_pick ? Between(0, 5) : 4 * Between(0, 1));
    options.skip_nans = Between(0, 3) > 0;
    const Tensor sorted = model::Sort(x, {.offsets = options.offsets}).values;
    const Tensor got = Must(client().Quantile(x, q, options));
    const int64_t segments = std::ssize(offsets) - 1;
    RC_ASSERT(got.shape() == (Shape{std::ssize(q), segments}));
    for (int64_t i = 0; i < got.type().elements(); ++i) {
      if (IsQuantile(got, i, sorted, offsets[i % segments], offsets[i % segments + 1],
                     q[i / segments], options))
        continue;
      RC_FAIL(testing::PrintToString(
          std::tuple(static_cast<int>(options.method), q[i / segments], i % segments)));
    }
  }

  // A bound is one of the elements, or a number of another dtype.
  static Tensor AnyBound(const Tensor& x, int64_t rows) {
    const Shape shape = Coin() ? Shape{} : Shape{rows};
    const bool is_time = KindOf(x.dtype()) == DtypeKind::kTime;
    if (x.type().elements() > 0 && Coin()) {
      std::vector<int64_t> positions(rows + 1);
      for (int64_t i = 0, start = Between(0, 1 << 20); i <= rows; ++i)
        positions[i] = (start + 7 * i) % x.type().elements();
      return model::Pick(x, positions, shape);
    }
    std::vector<Dtype> dtypes = KeyDtypes();
    std::erase_if(dtypes, [&](Dtype dtype) {
      return is_time ? dtype != x.dtype() : KindOf(dtype) == DtypeKind::kTime;
    });
    return AnyTensor(dtypes, shape);
  }

  void RequireThreshold(const Tensor& x, const std::vector<int64_t>& offsets,
                        ThresholdOptions options) const {
    const int64_t rows = std::ssize(offsets) - 1;
    options.index_dtype = AnyIndexDtype();
    if (Between(0, 3) > 0) options.low = AnyBound(x, rows);
    if (Coin()) options.high = AnyBound(x, rows);
    const auto bound = [](const std::optional<Parameter>& given, int64_t row,
                          long double otherwise) {
      if (!given) return otherwise;
      const auto& tensor = std::get<Tensor>(*given);
      return NumberAt(tensor, tensor.shape().empty() ? 0 : row);
    };
    std::vector<int64_t> positions;
    std::vector<int64_t> indices;
    std::vector<int64_t> starts = {0};
    for (int64_t row = 0; row < rows; ++row) {
      const long double low = bound(options.low, row, -INFINITY);
      const long double high = bound(options.high, row, INFINITY);
      for (int64_t i = offsets[row]; i < offsets[row + 1]; ++i) {
        if (!(low <= NumberAt(x, i) && NumberAt(x, i) <= high)) continue;
        positions.push_back(i);
        indices.push_back(options.offsets ? i : i - offsets[row]);
      }
      starts.push_back(std::ssize(positions));
    }
    Require(
        SameSelection(client().Threshold(x, options),
                      {model::Pick(x, positions, {std::ssize(positions)}),
                       Integers(indices, model::DtypeOf(options.index_dtype)), Integers(starts)}));
  }
};

TEST_P(Quantile, RandomRowsMatchTheModel) {
  ForAll([&] {
    const int64_t length = Coin() ? Between(1, 80'000) : 1 + AnyMagnitude(40'000);
    const int64_t rows = 1 + AnyMagnitude(std::min<int64_t>(60'000 / length, 300));
    RequireQuantiles(AnyTensor(KeyDtypes(), {rows, length}), RowOffsets(rows, length),
                     {.axis = -1});
  });
}

TEST_P(Quantile, RandomSegmentsMatchTheModel) {
  ForAll([&] {
    const std::vector<int64_t> offsets = AnyOffsets();
    RequireQuantiles(AnyTensor(KeyDtypes(), {offsets.back()}), offsets,
                     {.offsets = Integers(offsets)});
  });
}

// A weight of n counts as n copies of its element.
TEST_P(Quantile, RandomWeightsRepeatTheirElements) {
  ForAll([&] {
    const std::vector<int64_t> offsets = AnyOffsets();
    const Tensor x =
        AnyTensor({Dtype::kFloat16, Dtype::kFloat32, Dtype::kFloat64}, {offsets.back()});
    std::minstd_rand random(Between(1, 1 << 30));
    std::vector<int64_t> weights;
    std::vector<int64_t> copies;
    std::vector<int64_t> copied_offsets = {0};
    for (size_t segment = 1; segment < offsets.size(); ++segment) {
      bool has_weight = false;
      for (int64_t i = offsets[segment - 1]; i < offsets[segment]; ++i) {
        const bool is_nan = std::isnan(NumberAt(x, i));
        weights.push_back(static_cast<int64_t>(random() % 3) + (has_weight && !is_nan ? 0 : 1));
        copies.insert(copies.end(), weights.back(), i);
        has_weight |= !is_nan;
      }
      copied_offsets.push_back(std::ssize(copies));
    }
    // In these, neither q times a length nor a share that equals q is rounded.
    const std::vector<double> q = {0, static_cast<double>(Between(0, 1024)) / 1024, 0.5, 1};
    QuantileOptions options{.method = QuantileMethod::kInvertedCdf,
                            .skip_nans = Coin(),
                            .offsets = Integers(copied_offsets)};
    const Tensor want =
        Must(client().Quantile(model::Pick(x, copies, {std::ssize(copies)}), q, options));
    options.offsets = Integers(offsets);
    options.weights = Integers(weights);
    Require(SameBytes(Must(client().Quantile(x, q, options)), want));
  });
}

TEST_P(Quantile, RandomThresholdsMatchTheModel) {
  ForAll([&] {
    if (Coin()) {
      const std::vector<int64_t> offsets = AnyOffsets();
      return RequireThreshold(AnyTensor(KeyDtypes(), {offsets.back()}), offsets,
                              {.offsets = Integers(offsets)});
    }
    const int64_t length = AnyMagnitude(40'000);
    const int64_t rows = AnyMagnitude(60'000 / (length + 1));
    RequireThreshold(AnyTensor(KeyDtypes(), {rows, length}), RowOffsets(rows, length), {});
  });
}

// Long enough for several rounds of brackets, and for ranks that float32 cannot hold.
TEST_P(Quantile, RanksPast2To24AreExact) {
  constexpr int64_t kPrime = 16'777'259;
  const Tensor x = Build({Dtype::kInt32, {kPrime}}, [](int64_t i, std::byte* to) {
    const auto shuffled = static_cast<int32_t>(i * 7'368'787 % kPrime);
    std::memcpy(to, &shuffled, sizeof shuffled);
  });
  const std::vector<double> q = {0, 1e-7, 0.3, 0.5, 0.999'999'9, 1};
  std::vector<double> want;
  want.reserve(q.size());
  for (const double one : q) want.push_back(one * (kPrime - 1));
  EXPECT_TRUE(SameBytes(Must(client().Quantile(x, q)), Tensor::View(want)));
}

TEST_P(Quantile, BadArgumentsAreNamed) {
  const Tensor x = Integers({3, 1, 2});
  EXPECT_TRUE(IsInvalid(client().Quantile(x, 1.0000001), "q is 1.0000001; it must be from 0 to 1"));
  EXPECT_TRUE(IsInvalid(client().Quantile(x, {0.5, NAN}), "q[1] is nan"));
  EXPECT_TRUE(IsInvalid(
      client().Quantile(x, 0.5, {.method = QuantileMethod::kLower, .offsets = Integers({0, 3, 3})}),
      "segment 1 is empty, and int64 has no NaN"));
  EXPECT_TRUE(IsInvalid(client().Threshold(x, {.low = Integers({1, 2})}), "low has shape (2,)"));
}

INSTANTIATE_TEST_SUITE_P(Every, Quantile, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
