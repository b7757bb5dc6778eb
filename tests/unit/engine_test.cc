// Admission: the memory budget, and the dry run that sizes a plan for it.

#include "engine/engine.h"

#include <google/protobuf/text_format.h>

#include <atomic>
#include <future>

#include "absl/synchronization/notification.h"
#include "proto/status.h"
#include "tests/support/checks.h"

namespace riffle::engine {
namespace {

using test::Fails;
using test::Must;

constexpr auto kNever = [] { return false; };
constexpr auto kAtOnce = [] { return true; };
constexpr int64_t kLimit = 16 * kMiB;

TEST(Budget, WhatCanNeverFitIsRefusedWithItsSize) {
  Budget budget(kLimit);
  Reservation resident = Must(budget.Reserve(10 * kMiB, kNever));
  resident.SetResident(true);
  const absl::Status status = budget.Reserve(7 * kMiB, kNever).status();
  EXPECT_TRUE(Fails(
      status, absl::StatusCode::kResourceExhausted,
      "needs 7 MiB, but the server's memory limit is 16 MiB and resident tensors hold 10 MiB"));
  EXPECT_TRUE(IsPermanent(status));
  EXPECT_TRUE(budget.Reserve(6 * kMiB, kNever).ok());
}

TEST(Budget, LargePlansQueueInOrderWhileSmallOnesPass) {
  Budget budget(kLimit);
  Reservation running = Must(budget.Reserve(10 * kMiB, kNever));
  absl::Notification waiting;
  auto queued = std::async(std::launch::async, [&] {
    return budget.Reserve(10 * kMiB, [&] {
      if (!waiting.HasBeenNotified()) waiting.Notify();
      return false;
    });
  });
  waiting.WaitForNotification();
  EXPECT_TRUE(absl::IsCancelled(budget.Reserve(2 * kMiB, kAtOnce).status()));
  EXPECT_TRUE(budget.Reserve(kKiB, kAtOnce).ok());
  running = Reservation();
  EXPECT_TRUE(queued.get().ok());
  EXPECT_EQ(budget.usage().used, 0);
}

class Admission : public testing::Test {
 protected:
  // The bytes that a plan on one float32 input reserves.
  int64_t Reserved(const std::string& steps_and_outputs, const Shape& shape) {
    v1::Plan plan;
    EXPECT_TRUE(
        google::protobuf::TextFormat::ParseFromString("inputs {} " + steps_and_outputs, &plan));
    const auto job = Must(engine_.Admit(plan, {{.type = {.shape = shape}}}, {}, kNever));
    return engine_.usage().used;
  }

 private:
  Engine engine_{OpenCpu({.memory_limit = kGiB}), 0};
};

TEST_F(Admission, OutputsThatNobodyWantsTakeNoMemory) {
  const std::string step =
      "steps { topk { x { input: 0 } k: 1024 } } outputs { value { step: 0 } }";
  const Shape shape = {1024, 1024};
  EXPECT_EQ(Reserved(step + "outputs { value { step: 0 result: 'indices' } }", shape) -
                Reserved(step, shape),
            8 * kMiB);
}

TEST_F(Admission, ATensorIsFreedAfterItsLastReader) {
  std::string steps = "steps { concat { parts { input: 0 } } }";
  for (int i = 0; i < 9; ++i) steps += Text("steps { concat { parts { step: ", i, " } } }");
  EXPECT_EQ(Reserved(steps + "outputs { value { step: 9 } }", {kMiB}), 8 * kMiB);
}

TEST_F(Admission, ASmallKNeedsLittleScratch) {
  const std::string plan = "steps { topk { x { input: 0 } k: 100 } } outputs { value { step: 0 } }";
  EXPECT_LT(Reserved(plan, {16 * kMiB}), 64 * kMiB * 11 / 10);
}

}  // namespace
}  // namespace riffle::engine
