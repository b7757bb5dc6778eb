// unique, group_by and lookup give what an ordered map of the rows gives.

#include <cmath>
#include <map>
#include <numeric>

#include "engine/numeric/sampling.h"
#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

// NaNs are one value, after every other.
using Row = std::vector<std::pair<bool, long double>>;

Row::value_type CellAt(const Tensor& x, int64_t position) {
  const long double number = model::NumberAt(x, position);
  return {std::isnan(number), std::isnan(number) ? 0 : number};
}

// The positions of each distinct row, in the rows' order.
std::vector<std::vector<int64_t>> GroupsOf(const std::vector<Row>& rows) {
  std::map<Row, std::vector<int64_t>> positions;
  for (int64_t i = 0; i < std::ssize(rows); ++i) positions[rows[i]].push_back(i);
  std::vector<std::vector<int64_t>> groups;
  groups.reserve(positions.size());
  for (auto& [row, group] : positions) groups.push_back(std::move(group));
  return groups;
}

std::vector<Row> SlicesOf(const Tensor& x, Axis axis) {
  std::vector<Row> rows(LengthAlong(x, axis));
  int64_t inner = 1;
  for (int64_t d = axis ? (*axis + x.type().rank()) % x.type().rank() + 1 : 0;
       axis && d < x.type().rank(); ++d)
    inner *= x.shape()[d];
  for (int64_t i = 0; i < x.type().elements(); ++i)
    rows[i / inner % rows.size()].push_back(CellAt(x, i));
  return rows;
}

class Group : public Served {
 protected:
  void RequireUnique(const Tensor& x, Axis axis) const {
    const UniqueOptions options{Coin(), axis, Coin(), Coin(), Coin(), AnyIndexDtype()};
    auto groups = GroupsOf(SlicesOf(x, axis));
    if (!options.sorted) std::ranges::sort(groups);
    std::vector<int64_t> firsts;
    std::vector<int64_t> counts;
    std::vector<int64_t> inverse(LengthAlong(x, axis));
    for (const auto& group : groups) {
      for (const int64_t position : group) inverse[position] = std::ssize(firsts);
      firsts.push_back(group.front());
      counts.push_back(std::ssize(group));
    }
    const Distinct<Tensor> got = Must(client().Unique(x, options));
    const Dtype dtype = model::DtypeOf(options.index_dtype);
    const auto require = [](const std::optional<Tensor>& result, bool wanted, const Tensor& want) {
      Require(SameBytes(result.value_or(Tensor()), wanted ? want : Tensor()));
    };
    require(got.values, true, model::Take(x, Integers(firsts), axis));
    require(got.indices, options.indices, Integers(firsts, dtype));
    require(got.inverse_indices, options.inverse_indices,
            WithShape(Integers(inverse, dtype), axis ? Shape{std::ssize(inverse)} : x.shape()));
    require(got.counts, options.counts, Integers(counts));
  }

  // Drawn from a pool of slices along the axis, so that some repeat.
  static Tensor WithRepeats(const Tensor& pool, int64_t axis, int64_t length) {
    std::vector<int64_t> picks(length);
    const int64_t step = Between(1, 1 << 20);
    for (int64_t i = 0; i < length; ++i)
      picks[i] = (i * i + i * step) / 3 % LengthAlong(pool, axis);
    return model::Take(pool, Integers(picks), axis);
  }
};

TEST_P(Group, RandomUniqueElementsMatchTheModel) {
  ForAll([&] {
    if (Coin()) return RequireUnique(AnyTensor(KeyDtypes(), AnyShape(40'000)), kFlat);
    const Tensor pool = AnyTensor(KeyDtypes(), {1 + AnyMagnitude(8000)});
    RequireUnique(WithRepeats(pool, 0, Between(0, 50'000)), kFlat);
  });
}

TEST_P(Group, RandomUniqueSlicesMatchTheModel) {
  ForAll([&] {
    const Tensor pool = AnyTensor(KeyDtypes(), AnyShape(10'000));
    const int64_t axis = AnyAxisOf(pool.shape());
    RequireUnique(WithRepeats(pool, axis, Between(0, 3 * LengthAlong(pool, axis))), axis);
  });
}

TEST_P(Group, RandomGroupsMatchTheModel) {
  ForAll([&] {
    std::vector<Row> rows(AnyMagnitude(30'000));
    std::vector<Tensor> keys(Between(1, 3));
    for (Tensor& key : keys) {
      key = AnyTensor(KeyDtypes(), {std::ssize(rows)});
      for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i].push_back(CellAt(key, i));
    }
    std::vector<int64_t> order;
    std::vector<int64_t> offsets = {0};
    for (const auto& group : GroupsOf(rows)) {
      order.append_range(group);
      offsets.push_back(std::ssize(order));
    }
    const IndexDtype dtype = AnyIndexDtype();
    const Groups<Tensor> got = Must(client().GroupBy(keys, dtype));
    Require(SameBytes(got.order, Integers(order, model::DtypeOf(dtype))));
    Require(SameBytes(got.offsets, Integers(offsets)));
  });
}

TEST_P(Group, RandomLookupsMatchTheModel) {
  ForAll([&] {
    const Tensor pool = AnyTensor(KeyDtypes(), {1 + AnyMagnitude(20'000)});
    const Tensor dictionary = WithRepeats(pool, 0, AnyMagnitude(20'000));
    const Tensor x = WithRepeats(pool, 0, AnyMagnitude(20'000));
    const LookupOptions options{Between(-5, 5), AnyIndexDtype()};
    std::map<Row::value_type, int64_t> firsts;
    for (int64_t i = 0; i < dictionary.type().elements(); ++i)
      firsts.try_emplace(CellAt(dictionary, i), i);
    std::vector<int64_t> want(x.type().elements());
    for (int64_t i = 0; i < std::ssize(want); ++i)
      want[i] = firsts.try_emplace(CellAt(x, i), options.missing).first->second;
    Require(SameBytes(Must(client().Lookup(dictionary, x, options)),
                      Integers(want, model::DtypeOf(options.index_dtype))));
  });
}

// The server is in this process, so the test knows which key hashes to an empty slot's zero.
TEST_P(Group, NoKeyIsReserved) {
  std::vector<uint64_t> x(1 << 16);
  const std::array<uint64_t, 4> keys = {0, engine::ProcessSalt(), uint64_t{1} << 63, UINT64_MAX};
  for (size_t i = 0; i < x.size(); ++i) x[i] = keys[i % keys.size()];
  const Distinct<Tensor> got = Must(client().Unique(Tensor::View(x), {.sorted = false}));
  EXPECT_TRUE(SameBytes(got.values, Tensor::View(keys)));
  EXPECT_TRUE(SameBytes(got.counts.value_or(Tensor()), Integers(std::vector<int64_t>(4, 1 << 14))));
  const auto lookup = [&](std::span<const uint64_t> dictionary) {
    return Must(client().Lookup(Tensor::View(dictionary), Tensor::View(keys)));
  };
  EXPECT_TRUE(SameBytes(lookup(x), Integers({0, 1, 2, 3})));
  EXPECT_TRUE(SameBytes(lookup(std::span(keys).last(2)), Integers({-1, -1, 0, 1})));
  EXPECT_TRUE(SameBytes(lookup(std::span(keys).last(1)), Integers({-1, -1, -1, 0})));
}

TEST_P(Group, SizesThatDependOnTheDataWorkInPlans) {
  const Tensor keys = Integers({7, 3, 7, 7, 3, 9});
  Plan plan;
  const Groups<Value> groups = plan.GroupBy({keys});
  const Value grouped = plan.Take(Integers({10, 1, 30, 20, 2, 5}), groups.order);
  const Value medians = plan.Median(grouped, {.offsets = groups.offsets});
  const std::vector<Tensor> got = Must(client().Run(
      plan, {plan.TopK(plan.Unique(keys).counts.value_or(Value()), {.k = 2}).values, medians,
             plan.Threshold(grouped, {.low = medians, .offsets = groups.offsets}).values}));
  EXPECT_TRUE(SameBytes(got[0], Integers({3, 2})));
  EXPECT_TRUE(SameBytes(got[1], Tensor::View(std::vector{1.5, 20.0, 5.0})));
  EXPECT_TRUE(SameBytes(got[2], Integers({2, 30, 20, 5})));
}

TEST_P(Group, BadArgumentsAreNamed) {
  const Tensor x = Integers({3, 1, 2});
  EXPECT_TRUE(
      IsInvalid(client().GroupBy({x, Integers({1})}), "key 1 has length 1, but key 0 has 3"));
  EXPECT_TRUE(IsInvalid(client().Lookup(x, Integers({1}, Dtype::kInt32)),
                        "must be that of dictionary, int64"));
  EXPECT_TRUE(
      IsInvalid(client().Lookup(x, x, {int64_t{1} << 40, IndexDtype::kInt32}), "use int64"));
  EXPECT_TRUE(IsInvalid(client().Unique(x, {.axis = 1}), "axis is 1"));
}

INSTANTIATE_TEST_SUITE_P(Every, Group, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::test
