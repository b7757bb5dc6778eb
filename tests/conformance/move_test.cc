// take, concat and reshape, and plans of several steps.

#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

using Move = Served;

TEST_P(Move, RandomTakeMatchesTheModel) {
  ForAll([&] {
    const Tensor x = AnyTensor(AllDtypes(), AnyShape(5000));
    const Axis axis = Between(0, 4) == 0 ? kFlat : AnyAxisOf(x.shape());
    const Dtype dtype =
        OneOf(std::array{Dtype::kInt8, Dtype::kUint8, Dtype::kInt16, Dtype::kUint16, Dtype::kInt32,
                         Dtype::kUint32, Dtype::kInt64, Dtype::kUint64});
    const int64_t reach = std::min<int64_t>(LengthAlong(x, axis), WidthOf(dtype) == 1 ? 128 : 5000);
    const Shape shape = Coin() ? AnyShape(40) : Shape(Between(0, 1), 0);
    std::vector<int64_t> indices(TensorType{.shape = shape}.elements());
    for (int64_t& index : indices)
      index = Between(KindOf(dtype) == DtypeKind::kSigned ? -reach : 0, reach - 1);
    const Tensor at = WithShape(Integers(indices, dtype), shape);
    Require(SameBytes(Must(client().Take(x, at, axis)), model::Take(x, at, axis)));
  });
}

TEST_P(Move, RandomConcatMatchesTheModel) {
  ForAll([&] {
    Shape shape = AnyShape(2000);
    const auto axis = static_cast<int>(AnyAxisOf(shape));
    const Dtype dtype = OneOf(AllDtypes());
    std::vector<Tensor> parts(Between(1, 4));
    for (Tensor& part : parts) {
      shape[(axis + std::ssize(shape)) % shape.size()] = AnyMagnitude(50);
      part = AnyTensor({dtype}, shape);
    }
    Require(SameBytes(Must(client().Concat(parts, axis)), model::Concat(parts, axis)));
  });
}

TEST_P(Move, ReshapeKeepsTheBytes) {
  const Tensor x = Generate(Dtype::kDatetime64, {4, 6}, Pattern::kRandomBits, 1);
  EXPECT_TRUE(SameBytes(Must(client().Reshape(x, {2, -1, 3})), WithShape(x, {2, 4, 3})));
  EXPECT_TRUE(IsInvalid(client().Reshape(x, {5, -1}), "does not fit the 24 elements"));
  EXPECT_TRUE(IsInvalid(client().Reshape(x, {0, -1}), "does not fit"));
  EXPECT_TRUE(IsInvalid(client().Reshape(x, {-1, -1}), "only one"));
  EXPECT_TRUE(IsInvalid(client().Reshape(x, {-2, -12}), "negative"));
  EXPECT_TRUE(IsInvalid(client().Reshape(x, {1, 1, 1, 1, 1, 1, 1, 1, 24}), "9 dimensions"));
}

TEST_P(Move, BadArgumentsAreNamed) {
  const Tensor x = Generate(Dtype::kInt32, {3, 2}, Pattern::kRandomBits, 1);
  std::vector<int64_t> many(100'000, 3);
  std::fill_n(many.begin(), 54'321, 0);
  EXPECT_TRUE(IsInvalid(client().Take(x, Integers(many)),
                        "indices[54321] is 3, out of range for an axis of length 3"));
  EXPECT_TRUE(IsInvalid(client().Take(x, WithShape(Integers({0, 1, -4, 9}, Dtype::kInt8), {2, 2})),
                        "indices[1, 0] is -4"));
  EXPECT_TRUE(
      IsInvalid(client().Take(x, Integers({-1}, Dtype::kUint64)), "is 18446744073709551615"));
  EXPECT_TRUE(IsInvalid(client().Take(Integers({}), Integers({0})), "length 0"));
  EXPECT_TRUE(IsInvalid(client().Take(x, Integers({1}, Dtype::kBool)), "indices has dtype bool"));
  EXPECT_TRUE(IsInvalid(client().Concat({}), "no parts"));
  EXPECT_TRUE(IsInvalid(client().Concat({x, WithShape(x, {2, 3})}), "part 1 has shape (2, 3)"));
  EXPECT_TRUE(IsInvalid(client().Concat({x, Integers({1})}), "part 1 has dtype int64"));
}

TEST_P(Move, AFaultEndsWithItsCall) {
  const Tensor x = Integers({7, 8, 9});
  const Tensor no_rows = WithShape(Integers({}), {0, 3});
  // More than a GPU has streams at first, so that each is used again.
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(IsInvalid(client().Take(x, Integers({0, INT64_MIN})), "indices[1] is -9223"));
    EXPECT_TRUE(IsInvalid(client().Take(no_rows, Integers({2, 1, 3}), 1), "indices[2] is 3"));
    EXPECT_TRUE(SameBytes(Must(client().SearchSorted(x, x)), Integers({0, 1, 2})));
  }
}

TEST_P(Move, StepsFeedEachOther) {
  const Tensor scores = Generate(Dtype::kFloat32, {5000}, Pattern::kExtremes, 1);
  const Tensor payload = Generate(Dtype::kComplex128, {5000, 3}, Pattern::kRandomBits, 2);
  Plan plan;
  const Selected<Value> best = plan.TopK(scores, {.k = 40});
  plan.TopK(scores, {.k = -1});  // Wrong, but nothing needs it.
  const std::vector<Tensor> got =
      Must(client().Run(plan, {plan.Take(payload, best.indices), best.values, best.values}));
  const Selected<Tensor> want = model::TopK(scores, {.k = 40});
  EXPECT_TRUE(SameBytes(got[0], model::Take(payload, want.indices, 0)));
  EXPECT_TRUE(SameBytes(got[1], want.values));
  EXPECT_TRUE(SameBytes(got[2], want.values));
}

TEST_P(Move, SizesThatDependOnTheDataWorkInsidePlans) {
  const Tensor x = Generate(Dtype::kInt32, {101}, Pattern::kRandomBits, 1);
  const TopKOptions ragged{.k = 5, .offsets = Integers({0, 1, 1, 50, 101})};
  const Tensor survivors = model::TopK(x, ragged).values;
  Plan plan;
  const Value values = plan.TopK(x, ragged).values;
  const std::vector<Tensor> got = Must(
      client().Run(plan, {plan.Reshape(values, {11, 1}), plan.TopK(values, {.k = 11}).values}));
  EXPECT_TRUE(SameBytes(got[0], WithShape(survivors, {11, 1})));
  EXPECT_TRUE(SameBytes(got[1], model::TopK(survivors, {.k = 11}).values));
  EXPECT_TRUE(IsInvalid(client().Run(plan, {plan.TopK(values, {.k = 12}).values}),
                        "step 3 (topk): k is 12"));
}

TEST_P(Move, ResidentOperandsGiveResidentResults) {
  const Tensor x = Generate(Dtype::kFloat64, {7, 900}, Pattern::kRandomBits, 1);
  const Selected<Tensor> best = Must(client().TopK(Must(client().Put(x)), {.k = 9}));
  ASSERT_NE(best.indices.residence(), nullptr);
  EXPECT_TRUE(SameBytes(Must(client().Get(best.indices)), model::TopK(x, {.k = 9}).indices));
  EXPECT_EQ(Must(client().Info()).resident_tensors, 2);
}

INSTANTIATE_TEST_SUITE_P(On, Move, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
