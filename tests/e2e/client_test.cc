// What only the C++ client has: borrowed memory, asynchronous calls, and the generic step builder.

#include "riffle/client.h"

#include <thread>

#include "absl/time/clock.h"
#include "proto/bytes.h"
#include "riffle/topk_stream.h"
#include "tests/support/model.h"
#include "tests/support/properties.h"
#include "tests/support/served.h"

namespace riffle::test {
namespace {

using CppClient = Served;

TEST_P(CppClient, BorrowedMemoryIsFreeOnceTheCallReturns) {
  for (int round = 0; round < 5; ++round) {
    std::vector<int32_t> values(3'000'001, round);
    const Tensor kept = Must(client().Put(Tensor::View(values)));
    const std::vector<int32_t> sent = values;
    std::ranges::fill(values, -1);
    EXPECT_TRUE(SameBytes(Must(client().Get(kept)), Tensor::View(sent)));
  }
}

TEST_P(CppClient, AsynchronousCallsRunSideBySide) {
  std::vector<Tensor> inputs;
  std::vector<std::future<Outputs>> calls;
  for (int seed = 0; seed < 100; ++seed) {
    inputs.push_back(Generate(Dtype::kFloat32, {1000 * seed + 5}, Pattern::kRandomBits, seed));
    Plan plan;
    const Value indices = plan.TopK(inputs.back(), {.k = 5}).indices;
    calls.push_back(client().RunAsync(plan, {indices}));
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_TRUE(SameBytes(Must(calls[i].get()).front(), model::TopK(inputs[i], {.k = 5}).indices));
  }
}

// The server deals calls to its threads in three ways, and none may be stranded at a change.
TEST_P(CppClient, CrowdsLoneCallsAndStreamsTakeTurns) {
  const Client impatient = client().With({.timeout = absl::Seconds(30)});
  const auto call_for_a_while = [&](int64_t length) {
    const Tensor x = Generate(Dtype::kInt32, {length}, Pattern::kRandomBits, 1);
    const Tensor last = model::Take(x, Integers({-1}), 0);
    for (const absl::Time end = absl::Now() + absl::Milliseconds(60); absl::Now() < end;)
      EXPECT_TRUE(SameBytes(Must(impatient.Take(x, Integers({-1}))), last));
  };
  for (const auto& [callers, streams] :
       {std::pair{12, 0}, {1, 0}, {12, 0}, {12, 1}, {12, 0}, {1, 1}, {1, 0}, {12, 0}}) {
    std::vector<std::jthread> threads(callers + streams);
    for (int i = 0; i < callers + streams; ++i)
      threads[i] = std::jthread(call_for_a_while, i < callers ? 100 : 1 << 19);
  }
}

TEST_P(CppClient, TraceAndProgressDescribeATransfer) {
  CallRecord record;
  Progress last;
  const Client watched = client().With({.progress = [&](const Progress& now) { last = now; },
                                        .trace = [&](const CallRecord& call) { record = call; }});
  Must(watched.TopK(Generate(Dtype::kUint8, {20 * kMiB}, Pattern::kAllEqual, 1), {.k = 2}));
  EXPECT_TRUE(record.device.starts_with(GetParam().device));
  EXPECT_EQ(record.bytes_up, 20 * kMiB);
  EXPECT_EQ(record.bytes_down, 18);
  EXPECT_GT(record.compute_ms, 0);
  EXPECT_GT(last.bytes_total, 0);
  EXPECT_EQ(last.bytes_done, last.bytes_total);
}

TEST_P(CppClient, RandomStreamsOfShardsMatchOneTopK) {
  ForAll([&] {
    Shape shape = AnyShape(60);
    const auto axis = static_cast<int>(AnyAxisOf(shape));
    const Dtype dtype = OneOf(KeyDtypes());
    std::vector<Tensor> shards(Between(1, 4));
    for (Tensor& shard : shards) {
      shape[(axis + std::ssize(shape)) % shape.size()] = AnyMagnitude(100);
      shard = AnyTensor({dtype}, shape);
    }
    const Tensor whole = model::Concat(shards, axis);
    const TopKStreamOptions options{
        .k = AnyMagnitude(LengthAlong(whole, axis)), .axis = axis, .largest = Coin()};
    TopKStream stream(options);
    for (const Tensor& shard : shards) RC_ASSERT(stream.Add(client(), shard).ok());
    const Selected<Tensor> want =
        model::TopK(whole, {.k = options.k, .axis = axis, .largest = options.largest});
    Require(SameBytes(Must(stream.Result()).values, want.values));
    Require(SameBytes(Must(stream.Result()).indices, want.indices));
  });
}

TEST_P(CppClient, AMalformedPlanIsRefused) {
  const Tensor x = Integers({1, 2, 3});
  const auto run = [&](std::string_view operation, const std::vector<Argument>& arguments) {
    Plan plan;
    return client().Run(plan, {plan.AddStep(operation, arguments)});
  };
  EXPECT_TRUE(IsInvalid(run("shuffle", {}), "no field \"shuffle\""));
  EXPECT_TRUE(
      IsInvalid(run("topk", {{"x", x}, {"k", true}}), "k: the value is not of the field's type"));
  EXPECT_TRUE(IsInvalid(run("topk", {{"along", x}}), "not of the field's type"));
  EXPECT_TRUE(IsInvalid(run("topk", {{"k", int64_t{1}}}), "x: neither an input nor a step"));
  EXPECT_TRUE(IsInvalid(run("topk", {{"x", Plan().Reshape(x, {3})}}), "another plan"));
  EXPECT_TRUE(IsInvalid(client().Run({}, {}), "no outputs"));
}

INSTANTIATE_TEST_SUITE_P(On, CppClient, testing::ValuesIn(EverySetting()),
                         testing::PrintToStringParamName());

TEST(PrivateServer, AnswersUntilItIsClosed) {
  const Client client = Must(Start({.device = "cpu"}));
  const std::vector<float> scores = {0.5F, 2, -1, 2};
  EXPECT_TRUE(
      SameBytes(Must(client.TopK(Tensor::View(scores), {.k = 2})).indices, Integers({1, 3})));
  client.Close();
  EXPECT_TRUE(Fails(client.Info().status(), absl::StatusCode::kFailedPrecondition, "closed"));
}

TEST(Retries, ACancelledAsynchronousCallEndsAtOnce) {
  const Client nowhere = Must(Connect("unix:" + testing::TempDir() + "riffle-nobody-listens"));
  const Client client = nowhere.With({.timeout = absl::Hours(1), .cancelled = [] { return true; }});
  EXPECT_TRUE(absl::IsCancelled(client.RunAsync({}, {Output(Integers({1}))}).get().status()));
}

}  // namespace
}  // namespace riffle::test
