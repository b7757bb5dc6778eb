// topk and kth give the model's bytes, on every device and path.

#include <cmath>
#include <numeric>
#include <set>

#include "engine/cpu/few.h"
#include "proto/text.h"
#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

TopKOptions AnyOptions(int64_t k, Axis axis) {
  return {.k = k,
          .axis = axis,
          .largest = Coin(),
          .sorted = Between(0, 2) > 0,
          .nans = Coin() ? Nans::kFirst : Nans::kLast,
          .index_dtype = Coin() ? IndexDtype::kInt32 : IndexDtype::kInt64};
}

class Select : public Served {
 protected:
  testing::AssertionResult TopKMatches(const Tensor& x, const TopKOptions& options) const {
    return SameSelection(client().TopK(x, options), model::TopK(x, options))
           << "; topk of " << NameOf(x.dtype()) << ToString(x.shape()) << ", k " << options.k;
  }

  testing::AssertionResult KthMatches(const Tensor& x, const KthOptions& options) const {
    return SameSelection(client().Kth(x, options), model::Kth(x, options))
           << "; kth of " << NameOf(x.dtype()) << ToString(x.shape()) << ", k " << options.k;
  }

  // Each call takes the next dtype, pattern and options, so that a sweep meets them all.
  void CheckNextCase(const Shape& shape, int64_t k) {
    const int turn = ++turn_;
    const std::vector<Dtype> dtypes = KeyDtypes();
    const Tensor x = Generate(turn % 4 == 0 ? Dtype::kFloat32 : dtypes[turn / 2 % dtypes.size()],
                              shape, kPatterns[turn % kPatterns.size()], turn);
    const Nans nans = turn % 5 == 0 ? Nans::kFirst : Nans::kLast;
    EXPECT_TRUE(
        TopKMatches(x, {.k = k, .largest = turn % 11 < 6, .sorted = turn % 7 != 0, .nans = nans}))
        << "case " << turn;
    if (turn % 2 == 0) {
      EXPECT_TRUE(KthMatches(x, {.k = turn % 13 < 6 ? k : -k, .nans = nans})) << "case " << turn;
    }
  }

 private:
  int turn_ = 0;
};

TEST_P(Select, RandomTopKMatchesTheModel) {
  ForAll([&] {
    const Tensor x = AnyTensor(KeyDtypes(), AnyShape(100'000));
    const Axis axis = Between(0, 5) == 0 ? kFlat : AnyAxisOf(x.shape());
    const int64_t length = LengthAlong(x, axis);
    Require(TopKMatches(x, AnyOptions(Between(0, 9) == 0 ? length : AnyMagnitude(length), axis)));
  });
}

TEST_P(Select, RandomLongRowsMatchTheModel) {
  ForAll([&] {
    const int64_t length = Between(1000, 90'000);
    const Tensor x =
        AnyTensor(KeyDtypes(), {std::max<int64_t>(AnyMagnitude(90'000 / length), 1), length});
    Require(TopKMatches(x, AnyOptions(AnyMagnitude(length), -1)));
  });
}

TEST_P(Select, RandomKthMatchesTheModel) {
  ForAll([&] {
    const Tensor x =
        AnyTensor(KeyDtypes(), Coin() ? AnyShape(100'000) : Shape{Between(1, 100'000)});
    const Axis axis = Between(0, 3) == 0 ? kFlat : AnyAxisOf(x.shape());
    const int64_t length = LengthAlong(x, axis);
    const int64_t k = Coin() ? Between(1, length) : 1 + AnyMagnitude(length - 1);
    Require(KthMatches(
        x, {.k = Coin() ? k : -k, .axis = axis, .nans = Coin() ? Nans::kFirst : Nans::kLast}));
  });
}

TEST_P(Select, RandomRaggedTopKMatchesTheModel) {
  ForAll([&] {
    const std::vector<int64_t> offsets = AnyOffsets();
    TopKOptions options = AnyOptions(AnyMagnitude(offsets.back() + 9), -1);
    options.offsets =
        Integers(offsets, OneOf(std::array{Dtype::kInt64, Dtype::kInt32, Dtype::kUint64}));
    Require(TopKMatches(AnyTensor(KeyDtypes(), {offsets.back()}), options));
  });
}

TEST_P(Select, EveryDtypeOrdersItsExtremesOnEveryPath) {
  for (const Dtype dtype : KeyDtypes()) {
    for (const int64_t length : {4, 31, 61, 700, 5001}) {
      const Tensor x = Generate(dtype, {3, length}, Pattern::kExtremes, length);
      for (int options = 0; options < 8; ++options) {
        EXPECT_TRUE(TopKMatches(x, {.k = options < 4 ? length : std::min<int64_t>(length, 13),
                                    .largest = options % 2 == 0,
                                    .nans = options % 4 < 2 ? Nans::kLast : Nans::kFirst}));
      }
    }
  }
}

TEST_P(Select, TheWorstValueIsNeverTakenForPadding) {
  for (const int64_t length : {3, 33, 100, 1000, 3001, 40'001}) {
    const int64_t k = std::min<int64_t>(length, 32);
    for (const float worst : {-INFINITY, NAN}) {
      std::vector<float> floats(2 * length, worst);
      floats[length - 1] = 1;
      EXPECT_TRUE(TopKMatches(Tensor::View(floats, {2, length}), {.k = k}));
    }
    EXPECT_TRUE(TopKMatches(Tensor::View(std::vector<int32_t>(length, INT32_MIN)), {.k = k}));
    EXPECT_TRUE(TopKMatches(Tensor::View(std::vector<uint64_t>(length, UINT64_MAX)),
                            {.k = k, .largest = false}));
  }
}

TEST_P(Select, LengthsOnBothSidesOfEveryThreshold) {
  const engine::CpuTuning& cpu = tuning().cpu;
  const engine::CudaTuning& cuda = tuning().cuda;
  std::set<int64_t> lengths = {cuda.tiny_length,
                               engine::cpu::kFew,
                               128,
                               256,
                               512,
                               cuda.warp_length,
                               cuda.block_length,
                               cuda.crowded_block_length,
                               cuda.merge_tile,
                               cpu.quickselect_length,
                               4 * cpu.grain};
  for (const int64_t threshold : lengths) {
    for (const int64_t length : {threshold - 1, threshold, threshold + 1}) {
      for (const int64_t k : {int64_t{1}, int64_t{32}, int64_t{33}, length / 32 + 1, length / 2}) {
        CheckNextCase({length < 10'000 ? 9 : 1, length}, std::clamp<int64_t>(k, 1, length));
      }
    }
  }
}

TEST_P(Select, KOnBothSidesOfEveryThreshold) {
  for (const int64_t threshold :
       {tuning().cuda.block_k, tuning().cuda.merge_tile, tuning().cpu.grouped_k}) {
    for (const int64_t k : {threshold - 1, threshold, threshold + 1}) {
      for (const int64_t times : {1, 5, 7, 33}) CheckNextCase({k * times + 1}, k);
    }
  }
}

TEST_P(Select, RowCountsOnBothSidesOfEveryThreshold) {
  for (const int64_t rows : {6, 7, 66, 132, 133, 197, 198, 265}) {
    CheckNextCase({rows, std::min<int64_t>(tuning().cuda.block_length + 1, 1'000'000 / rows)}, 12);
  }
  CheckNextCase({200, tuning().cuda.block_length + 3}, 7);
}

TEST_P(Select, LongRowsOfEveryPattern) {
  for (size_t pattern = 0; pattern < kPatterns.size(); ++pattern) {
    CheckNextCase({1 + static_cast<int64_t>(pattern % 2), 600'011},
                  1 + static_cast<int64_t>(pattern));
  }
  CheckNextCase({3'000'001}, 50);
  CheckNextCase({3'000'001}, 1'400'000);
}

TEST_P(Select, GroupsFullOfTies) {
  for (const Pattern pattern : {Pattern::kAllEqual, Pattern::kMostlyEqual, Pattern::kFewDistinct}) {
    for (const Dtype dtype : {Dtype::kInt8, Dtype::kFloat32}) {
      const Tensor x = Generate(dtype, {2, 90'001}, pattern, 5);
      for (const int64_t k : {9, 300}) {
        EXPECT_TRUE(TopKMatches(x, {.k = k, .largest = k == 9}));
        EXPECT_TRUE(KthMatches(x, {.k = k}));
      }
    }
  }
}

TEST_P(Select, MoreThan65535Rows) {
  for (const int64_t length : {3, 40, 70}) CheckNextCase({66'000, length}, length / 2);
  std::vector<int64_t> offsets(70'001);
  for (size_t i = 1; i < offsets.size(); ++i)
    offsets[i] = offsets[i - 1] + static_cast<int64_t>(i % 7);
  const Tensor x = Generate(Dtype::kInt16, {offsets.back()}, Pattern::kRandomBits, 1);
  EXPECT_TRUE(TopKMatches(x, {.k = 3, .offsets = Integers(offsets)}));
}

TEST_P(Select, EmptyInputsAndResults) {
  const auto floats = [](const Shape& shape) {
    return Generate(Dtype::kFloat32, shape, Pattern::kRandomBits, 1);
  };
  EXPECT_TRUE(TopKMatches(floats({0}), {.k = 0}));
  EXPECT_TRUE(TopKMatches(floats({3, 0}), {.k = 0}));
  EXPECT_TRUE(TopKMatches(floats({0, 5}), {.k = 2}));
  EXPECT_TRUE(TopKMatches(floats({5, 0}), {.k = 2, .axis = 0}));
  EXPECT_TRUE(TopKMatches(floats({4, 5}), {.k = 0, .axis = 0}));
  EXPECT_TRUE(TopKMatches(floats({}), {.k = 1, .axis = kFlat}));
  EXPECT_TRUE(TopKMatches(floats({0}), {.k = 3, .offsets = Integers({0})}));
  EXPECT_TRUE(TopKMatches(floats({0}), {.k = 3, .offsets = Integers({0, 0, 0})}));
  EXPECT_TRUE(TopKMatches(floats({4}), {.k = INT64_MAX, .offsets = Integers({0, 0, 4, 4})}));
  EXPECT_TRUE(KthMatches(floats({0, 5}), {.k = 2}));
  EXPECT_EQ(Must(client().TopK(floats({int64_t{1} << 40, 0}), {.k = 0})).values.shape()[0],
            int64_t{1} << 40);
}

TEST_P(Select, BadArgumentsAreNamed) {
  const Tensor x = Generate(Dtype::kFloat32, {6}, Pattern::kRandomBits, 1);
  const auto ragged = [&](const Tensor& offsets) {
    return client().TopK(x, {.k = 1, .offsets = offsets});
  };
  EXPECT_TRUE(
      IsInvalid(client().TopK(x, {.k = 7}), "k is 7; it must be from 0 to the axis's length, 6"));
  EXPECT_TRUE(IsInvalid(client().TopK(x, {.k = -1}), "k is -1"));
  EXPECT_TRUE(IsInvalid(client().TopK(x, {.k = -1, .offsets = Integers({0, 6})}), "k is -1"));
  EXPECT_TRUE(IsInvalid(client().TopK(x, {.axis = 1}),
                        "axis is 1; for shape (6,) it must be from -1 to 0"));
  EXPECT_TRUE(IsInvalid(client().TopK(x, {.axis = INT64_MIN}), "axis is"));
  EXPECT_TRUE(
      IsInvalid(client().TopK(Generate(Dtype::kInt8, {}, Pattern::kAllEqual, 1), {}), "scalar"));
  EXPECT_TRUE(IsInvalid(client().TopK(Generate(Dtype::kComplex64, {2}, Pattern::kAllEqual, 1), {}),
                        "complex64 has no order"));
  for (const int64_t k : {int64_t{0}, int64_t{7}, int64_t{-7}, INT64_MIN}) {
    EXPECT_TRUE(IsInvalid(client().Kth(x, {.k = k}), Text("k is ", k)));
  }
  EXPECT_TRUE(IsInvalid(ragged(Integers({1, 6})), "offsets[0] is 1"));
  EXPECT_TRUE(IsInvalid(ragged(Integers({0, 4, 3, 2, 6})), "offsets[2] is 3, after 4"));
  EXPECT_TRUE(IsInvalid(ragged(Integers({0, 9, 6})), "offsets[1] is 9"));
  EXPECT_TRUE(IsInvalid(ragged(Integers({0, 5})), "end at the length, 6"));
  EXPECT_TRUE(IsInvalid(ragged(Integers({0, -1, 6}, Dtype::kUint64)), "is 18446744073709551615"));
  EXPECT_TRUE(IsInvalid(ragged(Integers({})), "offsets has shape (0,)"));
  EXPECT_TRUE(IsInvalid(ragged(x), "offsets has dtype float32"));
  EXPECT_TRUE(IsInvalid(client().TopK(WithShape(x, {2, 3}), {.offsets = Integers({0, 6})}), "1-D"));
  EXPECT_TRUE(IsInvalid(client().TopK(WithShape(x, {7}), {}), "has 28 bytes, but 24 were given"));
  EXPECT_TRUE(IsInvalid(client().TopK(WithShape(x, {int64_t{1} << 32, int64_t{1} << 32}), {}),
                        "overflows"));
  EXPECT_TRUE(TopKMatches(x, {.k = 2}));
}

INSTANTIATE_TEST_SUITE_P(On, Select, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
