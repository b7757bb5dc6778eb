// Counts that overflow 32 bits. The inputs are put together on the server, and their answers are
// known by construction.

#include "proto/bytes.h"
#include "tests/support/data.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

constexpr int64_t kBlock = int64_t{1} << 26;

class Huge : public Served {
 protected:
  bool HasMemory(int64_t bytes) const { return Must(client().Info()).memory_limit >= bytes; }

  // `blocks` times kBlock fives, and then 9, 2, 9, 7.
  template <class T>
  Tensor FivesAndATail(int blocks) const {
    std::vector<Tensor> parts(blocks, Must(client().Put(Tensor::View(std::vector<T>(kBlock, 5)))));
    const std::vector<T> tail = {9, 2, 9, 7};
    parts.push_back(Tensor::View(tail));
    return Must(client().Concat(parts));
  }

  std::vector<int64_t> Fetch(const Tensor& indices) const {
    const Tensor fetched = Must(client().Get(indices));
    return {fetched.values<int64_t>().begin(), fetched.values<int64_t>().end()};
  }

  void CheckOneRow(const Tensor& x) const {
    const int64_t tail = x.type().elements() - 4;
    EXPECT_EQ(Fetch(Must(client().TopK(x, {.k = 5})).indices),
              (std::vector<int64_t>{tail, tail + 2, tail + 3, 0, 1}));
    EXPECT_EQ(Fetch(Must(client().Kth(x, {.k = tail})).indices), std::vector{tail - 2});
    const std::vector<int64_t> many =
        Fetch(Must(client().TopK(x, {.k = 70'000, .largest = false})).indices);
    EXPECT_EQ(many.front(), tail + 1);
    EXPECT_EQ(many.back(), 69'998);
    const Tensor offsets = Integers({0, 1, tail + 1, tail + 4});
    EXPECT_EQ(Fetch(Must(client().TopK(x, {.k = 1, .offsets = offsets})).indices),
              (std::vector<int64_t>{0, tail, tail + 2}));
    EXPECT_TRUE(IsInvalid(client().TopK(x, {.index_dtype = IndexDtype::kInt32}), "use int64"));

    const Tensor ends = Must(client().Quantile(x, {0, 0.5, 1}));
    EXPECT_TRUE(SameBytes(Must(client().Get(ends)), Tensor::View(std::vector{2.0, 5.0, 9.0})));
    // It is admitted only if there is room for every element to pass.
    if (!HasMemory(2 * x.type().bytes() + 9 * tail)) return;
    EXPECT_EQ(Fetch(Must(client().Threshold(x, {.low = 6})).indices),
              (std::vector<int64_t>{tail, tail + 2, tail + 3}));
  }
};

TEST_P(Huge, MoreThan2To31Elements) {
  if (!HasMemory(4 * kGiB)) GTEST_SKIP() << "too little memory";
  const Tensor x = FivesAndATail<uint8_t>(33);
  CheckOneRow(x);
  const Tensor taken = Must(client().Take(x, Integers({-1, 33 * kBlock + 1, 0})));
  EXPECT_TRUE(SameBytes(Must(client().Get(taken)), Integers({7, 2, 5}, Dtype::kUint8)));
  const Selected<Tensor> halves = Must(client().TopK(Must(client().Reshape(x, {2, -1})), {.k = 1}));
  EXPECT_EQ(Fetch(halves.indices), (std::vector<int64_t>{0, 33 * kBlock / 2 - 2}));
}

TEST_P(Huge, MoreThan2To32Floats) {
  if (!HasMemory(32 * kGiB)) GTEST_SKIP() << "too little memory";
  CheckOneRow(FivesAndATail<float>(65));
}

// Copies of one block of random numbers. Each number's copies must come out together, in order.
TEST_P(Huge, ASortOfMoreThan2To32Elements) {
  if (GetParam().device == "cpu" || !HasMemory(64 * kGiB))
    GTEST_SKIP() << "it needs a GPU with 64 GiB";
  constexpr int64_t kCopies = 65;
  const Tensor block =
      Must(client().Put(Generate(Dtype::kInt32, {kBlock}, Pattern::kRandomBits, 1)));
  Plan plan;
  const Value sorted = plan.Sort(plan.Concat(std::vector<Operand>(kCopies, block))).values;
  // The search fails unless all of it is in order.
  std::vector<Output> outputs = {plan.SearchSorted(sorted, Integers({0}, Dtype::kInt32))};
  const Value columns = plan.Reshape(sorted, {kBlock, kCopies});
  for (const int64_t column : {0, -1})
    outputs.emplace_back(plan.Take(columns, WithShape(Integers({column}), {}), 1));
  const std::vector<Tensor> got = Must(client().Run(plan, outputs));
  const Tensor want = Must(client().Get(Must(client().Sort(block))));
  EXPECT_TRUE(std::ranges::is_sorted(want.values<int32_t>()));
  EXPECT_TRUE(SameBytes(Must(client().Get(got[1])), want));
  EXPECT_TRUE(SameBytes(Must(client().Get(got[2])), want));
}

TEST_P(Huge, IndicesOfASortPast2To32) {
  if (GetParam().device == "cpu" || !HasMemory(64 * kGiB))
    GTEST_SKIP() << "it needs a GPU with 64 GiB";
  const Tensor order = Must(client().ArgSort(FivesAndATail<uint8_t>(65)));
  const int64_t tail = 65 * kBlock;
  EXPECT_EQ(Fetch(Must(client().Take(order, Integers({0, 1, tail, -3, -2, -1})))),
            (std::vector<int64_t>{tail + 1, 0, tail - 1, tail + 3, tail, tail + 2}));
}

INSTANTIATE_TEST_SUITE_P(On, Huge, testing::ValuesIn(EveryDevice()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
