// A seed gives the same draws on every device, with any threads and thresholds.

#include <cmath>
#include <cstring>
#include <random>

#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

Draws AnyDraws(const Shape& rows) {
  if (Coin()) return {Between(INT64_MIN, INT64_MAX - 1), AnyMagnitude(UINT32_MAX)};
  return {Generate(Dtype::kUint64, rows, Pattern::kRandomBits, Between(0, 1000))};
}

// Finite and not negative, over the dtype's whole range.
Tensor AnyWeights(const Shape& shape) {
  const Tensor x = AnyTensor({Dtype::kFloat32, Dtype::kFloat64, Dtype::kFloat16, Dtype::kBfloat16,
                              Dtype::kUint8, Dtype::kInt64},
                             shape);
  const int width = WidthOf(x.dtype());
  return Build(x.type(), [&](int64_t i, std::byte* to) {
    std::memcpy(to, &x.bytes()[i * width], width);
    to[width - 1] = std::min(to[width - 1] & std::byte{0x7f}, std::byte{0x7b});
    if (i % 5 != 0) to[0] |= std::byte{1};
  });
}

class Sample : public Served {
 protected:
  template <class Call>
  void RequireSameAsReference(Call call) const {
    const absl::StatusOr<Tensor> want = call(Reference());
    const absl::StatusOr<Tensor> got = call(client());
    RC_ASSERT(got.status().ToString() == want.status().ToString());
    if (want.ok()) Require(SameBytes(*got, *want));
  }
};

TEST_P(Sample, RandomUniformDrawsRepeat) {
  ForAll([&] {
    const Shape shape = AnyShape(20'000);
    const Draws draws = AnyDraws({shape.begin(), shape.end() - 1});
    const int64_t n = 1 + AnyMagnitude(INT64_MAX / 4) * 3;
    const int64_t k = AnyMagnitude(std::min(n, shape.back()));
    RequireSameAsReference([&](const Client& c) { return c.RandInt(-n, n, shape, draws); });
    RequireSameAsReference([&](const Client& c) { return c.Choice(n, k, draws); });
    RequireSameAsReference(
        [&](const Client& c) { return c.Permutation(shape.back(), draws, IndexDtype::kInt32); });
  });
}

TEST_P(Sample, RandomWeightedDrawsRepeat) {
  ForAll([&] {
    Shape shape = AnyShape(60'000);
    Shape rows(shape.begin(), shape.end() - 1);
    MultinomialOptions options{
        .n = AnyMagnitude(shape.back() / 2 + 1), .replace = Coin(), .index_dtype = AnyIndexDtype()};
    if (Coin()) {
      std::vector<int64_t> offsets = AnyOffsets();
      options.n = AnyMagnitude(300);
      for (int64_t i = 0; i < std::ssize(offsets); ++i)
        offsets[i] += i * (2 + (options.replace ? 0 : 2 * options.n));
      shape = {offsets.back()};
      rows = {std::ssize(offsets) - 1};
      options.offsets = Integers(offsets);
    }
    options.draws = AnyDraws(rows);
    const Tensor weights =
        Between(0, 9) > 0 ? AnyWeights(shape) : AnyTensor({Dtype::kFloat32}, shape);
    RequireSameAsReference([&](const Client& c) { return c.Multinomial(weights, options); });
  });
}

TEST_P(Sample, RandomLogitDrawsRepeat) {
  ForAll([&] {
    const int64_t length = 1 + AnyMagnitude(60'000);
    const int64_t rows = 1 + AnyMagnitude(60'000 / length);
    std::mt19937 random(Between(0, 1000));
    std::vector<float> logits(rows * length);
    for (float& logit : logits)
      logit = random() % 50 == 0 ? -INFINITY : std::normal_distribution<float>(0, 4)(random);
    std::vector<int64_t> top_k(rows);
    for (int64_t& k : top_k) k = 1 + static_cast<int64_t>(random() % 100);
    LogitsOptions options{.temperature = static_cast<double>(Between(0, 20)) / 10,
                          .draws = AnyDraws({rows})};
    if (Coin()) options.top_k = Coin() ? Parameter(Integers(top_k)) : 1 + AnyMagnitude(length);
    if (Coin()) options.top_p = static_cast<double>(Between(1, 10)) / 10;
    RequireSameAsReference([&](const Client& c) {
      return c.SampleLogits(Tensor::View(logits, {rows, length}), options);
    });
  });
}

TEST_P(Sample, RandomTilesRepeat) {
  ForAll([&] {
    std::vector<int64_t> extents(AnyMagnitude(50));
    for (int64_t& extent : extents) extent = 1 + AnyMagnitude(INT32_MAX - 1);
    TileOptions options{.parts = Between(1, 20), .draws = AnyDraws({std::ssize(extents)})};
    if (Coin()) options.max_innermost = 1 + AnyMagnitude(INT32_MAX);
    RequireSameAsReference(
        [&](const Client& c) { return c.PerfectTile(Integers(extents), options); });
  });
}

TEST_P(Sample, APlanWithNoSeedDrawsAnewAtEachRun) {
  Plan plan;
  const Value drawn = plan.RandInt(0, INT64_MAX, {2});
  EXPECT_FALSE(
      SameBytes(Must(client().Run(plan, {drawn}))[0], Must(client().Run(plan, {drawn}))[0]));
}

INSTANTIATE_TEST_SUITE_P(Every, Sample, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
