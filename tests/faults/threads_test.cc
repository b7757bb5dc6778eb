// Every part of the server that threads share, all at once. races.sh runs it under ThreadSanitizer.

#include <future>
#include <thread>

#include "proto/status.h"
#include "server/call.h"
#include "tests/support/checks.h"

namespace riffle::server {
namespace {

using test::Must;

constexpr int kParts = 4;
constexpr int kPartBytes = 4096;

// Echoes some bytes, which several threads upload, and keeps them under a name that others use too.
void Echo(engine::Engine& engine, Metrics& metrics, Tenant& tenant, char fill) {
  const auto never = [] { return false; };
  v1::Plan plan;
  v1::Tensor& input = *plan.add_inputs();
  input.set_dtype(v1::DTYPE_UINT8);
  input.add_shape(kParts * kPartBytes);
  for (int i = 0; i < 2; ++i) plan.add_outputs()->mutable_value()->set_input(0);
  plan.mutable_outputs(1)->mutable_keep()->set_name("shared");
  const std::shared_ptr<Call> call = Must(Call::Admit(engine, metrics, tenant, plan, {}, never));
  const std::string part(kPartBytes, fill);
  const ByteSpan bytes = std::as_bytes(std::span(part));
  std::array<std::future<absl::Status>, kParts> uploads;
  for (int i = 0; i < kParts; ++i) {
    uploads[i] = std::async(std::launch::async, [&, i] {
      return call->Upload(0, i * kPartBytes, kPartBytes, {&bytes, 1});
    });
  }
  for (auto& upload : uploads) EXPECT_TRUE(upload.get().ok());
  EXPECT_TRUE(call->Compute(never).ok());
  // As the watchdog might.
  const std::jthread closing([&] { call->Close(absl::CancelledError()); });
  if (const auto chunk = call->TakeChunk(); chunk.ok()) {
    EXPECT_EQ(std::ranges::count((*chunk)->data.bytes, static_cast<std::byte>(fill)),
              kParts * kPartBytes);
  }
}

TEST(Threads, ShareAnEngineQuotasAndStores) {
  engine::Engine engine(engine::OpenCpu({.memory_limit = 96 * kKiB}), 0);
  Metrics metrics;
  {
    const Store::Options options{absl::ZeroDuration(), "instance"};
    std::array<Tenant, 2> tenants = {Tenant("one", 64 * kKiB, options),
                                     Tenant("other", 64 * kKiB, options)};
    std::array<std::jthread, 8> threads;
    for (size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] {
        Tenant& tenant = tenants[i % 2];
        for (int round = 0; round < 100; ++round) {
          Echo(engine, metrics, tenant, static_cast<char>(i));
          EXPECT_TRUE(tenant.store.List("shared").ok());
          tenant.store.ReleaseExpired();
          EXPECT_LE(engine.usage().used, engine.usage().limit);
        }
      });
    }
  }
  EXPECT_EQ(engine.usage().used, 0);
}

}  // namespace
}  // namespace riffle::server
