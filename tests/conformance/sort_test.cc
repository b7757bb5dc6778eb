// The sorts and searches give the model's bytes, on every device and path.

#include "engine/cpu/few.h"
#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

Nans AnyNans() { return Coin() ? Nans::kFirst : Nans::kLast; }

SortOptions AnyOptions(Axis axis) {
  return {.axis = axis, .descending = Coin(), .nans = AnyNans(), .index_dtype = AnyIndexDtype()};
}

class Sort : public Served {
 protected:
  // Values alone, indices alone and both each take a path of their own.
  testing::AssertionResult SortMatches(const Tensor& x, const SortOptions& options) const {
    const Selected<Tensor> want = model::Sort(x, options);
    testing::AssertionResult same = SameSelection(client().SortWithIndices(x, options), want);
    if (same) same = SameBytes(Must(client().Sort(x, options)), want.values) << " in values alone";
    if (same)
      same = SameBytes(Must(client().ArgSort(x, options)), want.indices) << " in indices alone";
    return same << "; sort of " << NameOf(x.dtype()) << ToString(x.shape());
  }

  // Each call takes the next pattern and options, so that a sweep meets them all.
  void CheckNextCase(Dtype dtype, const Shape& shape) {
    const int turn = ++turn_;
    EXPECT_TRUE(
        SortMatches(Generate(dtype, shape, kPatterns[turn % kPatterns.size()], turn),
                    {.descending = turn % 7 < 3,
                     .nans = turn % 5 == 0 ? Nans::kFirst : Nans::kLast,
                     .index_dtype = turn % 11 < 6 ? IndexDtype::kInt32 : IndexDtype::kInt64}))
        << "case " << turn;
  }

 private:
  int turn_ = 0;
};

TEST_P(Sort, RandomSortsMatchTheModel) {
  ForAll([&] {
    const Tensor x = AnyTensor(KeyDtypes(), AnyShape(60'000));
    Require(SortMatches(x, AnyOptions(Between(0, 4) == 0 ? kFlat : AnyAxisOf(x.shape()))));
  });
}

TEST_P(Sort, RandomLongRowsMatchTheModel) {
  ForAll([&] {
    const int64_t length = Between(200, 30'000);
    Require(SortMatches(AnyTensor(KeyDtypes(), {1 + AnyMagnitude(30'000 / length), length}),
                        AnyOptions(-1)));
  });
}

TEST_P(Sort, RandomRaggedSortsMatchTheModel) {
  ForAll([&] {
    const std::vector<int64_t> offsets = AnyOffsets();
    SortOptions options = AnyOptions(-1);
    options.offsets = Integers(offsets);
    Require(SortMatches(AnyTensor(KeyDtypes(), {offsets.back()}), options));
  });
}

TEST_P(Sort, RandomPayloadsMoveWithTheirKeys) {
  ForAll([&] {
    const bool ragged = Between(0, 3) == 0;
    const std::vector<int64_t> offsets = AnyOffsets();
    const Shape shape = ragged ? Shape{offsets.back()} : AnyShape(10'000);
    const Tensor keys = AnyTensor(KeyDtypes(), shape);
    const Tensor values = AnyTensor(AllDtypes(), shape);
    SortOptions options = AnyOptions(Between(0, 4) == 0 ? kFlat : AnyAxisOf(shape));
    if (ragged) options.offsets = Integers(offsets);
    const Selected<Tensor> want = model::Sort(keys, options);
    const Tensor moved = model::TakeAlongAxis(values, want.indices, options.axis);
    const Keyed<Tensor> got = Must(client().SortByKey(keys, values, options));
    Require(SameBytes(got.keys, want.values));
    Require(SameBytes(got.values, moved));
    Require(SameBytes(Must(client().TakeAlongAxis(values, want.indices, options.axis)), moved));
  });
}

TEST_P(Sort, RandomRowsOrderBySeveralKeys) {
  ForAll([&] {
    const int64_t length = AnyMagnitude(3000);
    std::vector<Tensor> keys(Between(1, 4));
    SortedOrderOptions options{.nans = AnyNans(), .index_dtype = AnyIndexDtype()};
    for (Tensor& key : keys) {
      key = AnyTensor(KeyDtypes(), {length});
      options.descending.push_back(Coin());
    }
    Require(
        SameBytes(Must(client().SortedOrder(keys, options)), model::SortedOrder(keys, options)));
  });
}

TEST_P(Sort, RandomSearchesMatchTheModel) {
  ForAll([&] {
    const SearchSortedOptions options{Coin() ? Side::kLeft : Side::kRight, Coin(), AnyNans(),
                                      AnyIndexDtype()};
    const Tensor unsorted = AnyTensor(KeyDtypes(), {AnyMagnitude(300)});
    const Tensor sorted =
        model::Sort(unsorted, {.descending = options.descending, .nans = options.nans}).values;
    const Tensor x =
        Coin() ? (Coin() ? unsorted : sorted) : AnyTensor({sorted.dtype()}, AnyShape(200));
    Require(SameBytes(Must(client().SearchSorted(sorted, x, options)),
                      model::SearchSorted(sorted, x, options)));
  });
}

TEST_P(Sort, EveryDtypeKeepsTheBitsOfItsExtremesOnEveryPath) {
  for (const Dtype dtype : KeyDtypes()) {
    for (const int64_t length : {16, 19, 900, 9001}) {
      const Tensor x = Generate(dtype, {2, length}, Pattern::kExtremes, length);
      for (int options = 0; options < 4; ++options) {
        EXPECT_TRUE(SortMatches(x, {.descending = options % 2 == 0,
                                    .nans = options < 2 ? Nans::kLast : Nans::kFirst,
                                    .index_dtype = IndexDtype::kInt32}));
      }
    }
  }
}

TEST_P(Sort, LengthsOnBothSidesOfEveryThreshold) {
  // They are all powers of two, but for those named here.
  std::vector<int64_t> thresholds = {tuning().cuda.network_length, tuning().cuda.radix_length,
                                     4 * tuning().cuda.radix_length, engine::cpu::kFew};
  for (int64_t length = 2; length <= 16384; length *= 2) thresholds.push_back(length);
  for (const int64_t threshold : thresholds) {
    for (const int64_t length : {threshold - 1, threshold, threshold + 1}) {
      for (const Dtype dtype : {Dtype::kInt8, Dtype::kFloat16, Dtype::kFloat32, Dtype::kInt64}) {
        CheckNextCase(dtype, {length < 1000 ? 37 : 2, length});
      }
    }
  }
}

TEST_P(Sort, WideKeysOnBothSidesOfFittingAWordWithTheirPositions) {
  constexpr int64_t kLength = 4096;
  for (const int64_t range : {(1LL << 52) - 2, (1LL << 52) - 1, 1LL << 52}) {
    std::vector<int64_t> keys(kLength);
    for (int64_t i = 0; i < kLength; ++i) keys[i] = i * i % 1009 * 1'000'003 - 5;
    keys[kLength - 2] = range - 5;
    for (const bool descending : {false, true})
      EXPECT_TRUE(SortMatches(Integers(keys), {.descending = descending}));
  }
}

TEST_P(Sort, OneTieInAReversedRowKeepsItsOrder) {
  for (const int64_t tie : {1, 32, 33, 256, 4096, 4097, 8999}) {
    std::vector<int64_t> keys(9000);
    for (int64_t i = 0; i < std::ssize(keys); ++i) keys[i] = -1000 * (i == tie ? i - 1 : i);
    EXPECT_TRUE(SortMatches(Integers(keys, Dtype::kInt32), {})) << "at " << tie;
  }
}

TEST_P(Sort, LongRowsOfEveryPattern) {
  for (const Dtype dtype : {Dtype::kFloat32, Dtype::kInt64}) {
    for (size_t pattern = 0; pattern < kPatterns.size(); ++pattern) CheckNextCase(dtype, {270'001});
  }
  CheckNextCase(Dtype::kFloat32, {1'800'003});
  CheckNextCase(Dtype::kBfloat16, {3, 100'003});
}

TEST_P(Sort, MoreThan65535Rows) {
  CheckNextCase(Dtype::kFloat32, {66'000, 3});
  CheckNextCase(Dtype::kUint64, {66'000, 21});
}

TEST_P(Sort, EmptyInputs) {
  for (const Shape& shape : {Shape{0}, Shape{3, 0}, Shape{0, 5}, Shape{2, 0, 2}}) {
    for (const Axis axis : {Axis(0), Axis(-1), kFlat}) {
      EXPECT_TRUE(
          SortMatches(Generate(Dtype::kFloat32, shape, Pattern::kRandomBits, 1), {.axis = axis}));
    }
  }
  EXPECT_TRUE(SortMatches(Integers({}), {.offsets = Integers({0, 0})}));
}

TEST_P(Sort, BadArgumentsAreNamed) {
  const Tensor x = Integers({1, 2, 2, 1, 0, 9});
  const Tensor rows = WithShape(x, {2, 3});
  EXPECT_TRUE(
      IsInvalid(client().Sort(x, {.offsets = Integers({0, 4, 3, 6})}), "offsets[2] is 3, after 4"));
  EXPECT_TRUE(IsInvalid(client().Sort(x, {.offsets = Integers({0, 7, 8})}), "offsets[1] is 7"));
  EXPECT_TRUE(IsInvalid(client().SortByKey(x, rows),
                        "values has shape (2, 3); it must be that of keys, (6,)"));
  EXPECT_TRUE(IsInvalid(client().SortedOrder({}), "no keys"));
  EXPECT_TRUE(
      IsInvalid(client().SortedOrder({x, Integers({1})}), "key 1 has length 1, but key 0 has 6"));
  EXPECT_TRUE(IsInvalid(client().SortedOrder({rows}), "key 0 has shape (2, 3)"));
  EXPECT_TRUE(IsInvalid(client().TakeAlongAxis(rows, rows), "indices[1, 2] is 9"));
  EXPECT_TRUE(
      IsInvalid(client().TakeAlongAxis(rows, WithShape(x, {3, 2})), "indices has shape (3, 2)"));
  EXPECT_TRUE(IsInvalid(client().TakeAlongAxis(rows, x), "indices has shape (6,)"));
  EXPECT_TRUE(IsInvalid(client().SearchSorted(x, x), "sorted[3] belongs before sorted[2]"));
  EXPECT_TRUE(
      IsInvalid(client().SearchSorted(x, x, {.descending = true}), "sorted[1] belongs before"));
  EXPECT_TRUE(IsInvalid(client().SearchSorted(rows, x), "must be 1-D"));
  EXPECT_TRUE(IsInvalid(client().SearchSorted(x, Integers({1}, Dtype::kInt8)), "x has dtype int8"));
}

INSTANTIATE_TEST_SUITE_P(On, Sort, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
