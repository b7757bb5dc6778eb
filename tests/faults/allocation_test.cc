// Each of a plan's allocations fails in turn.

#include <google/protobuf/text_format.h>

#include "engine/engine.h"
#include "server/server.h"
#include "tests/support/checks.h"
#include "tests/support/served.h"

namespace riffle::engine {
namespace {

using test::Must;

class FailingDevice final : public Device {
 public:
  FailingDevice(std::unique_ptr<Device> real, int& allocations_left)
      : real_(std::move(real)), allocations_left_(allocations_left) {}

  absl::StatusOr<std::unique_ptr<Backend>> NewBackend(Reservation* reservation) override {
    std::unique_ptr<Backend> backend = Must(real_->NewBackend(reservation));
    if (reservation == nullptr) return backend;
    const auto source = [this, real = std::make_shared<Workspace>(std::move(backend->workspace()))](
                            int64_t bytes) -> absl::StatusOr<std::shared_ptr<std::byte>> {
      if (allocations_left_-- == 0) return absl::ResourceExhaustedError("out of memory");
      const Buffer buffer = Must(real->Allocate(bytes));
      return std::shared_ptr<std::byte>(buffer, buffer->data());
    };
    backend->workspace() = Workspace(source, reservation);
    return backend;
  }

  const DeviceInfo& info() const override { return real_->info(); }
  std::shared_ptr<std::byte> Register(std::shared_ptr<std::byte> memory, int64_t bytes) override {
    return real_->Register(memory, bytes);
  }
  void Trim() override {}
  absl::Status health() const override { return real_->health(); }

 private:
  std::unique_ptr<Device> real_;
  int& allocations_left_;
};

constexpr char kPlan[] = R"(
  steps { randint { least: 1 greatest: 5000 shape: 200000 draws { seed { integer: 1 } } } }
  steps { unique { x { step: 0 } } }
  steps { group_by { keys { step: 0 } } }
  steps { quantile { x { step: 0 } q: [0.5, 0.9] along { offsets { step: 2 result: 'offsets' } } } }
  steps { median { x { step: 0 } } }
  steps { topk { x { step: 0 } k: 10000 } }
  steps { multinomial { weights { step: 0 } n: 300 without_replacement: true draws { seed { integer: 1 } } } }
  steps { threshold { x { step: 0 } low { integer: 4000 } } }
  steps { quantize { x { step: 3 } encoding { dtype: 'int4' block_size: 32 } } }
  outputs { value { step: 1 result: 'inverse_indices' } keep { name: 'kept' } }
  outputs { value { step: 4 } } outputs { value { step: 5 } } outputs { value { step: 6 } }
  outputs { value { step: 7 } } outputs { value { step: 8 } }
)";

absl::StatusOr<std::string> OutputBytes(Engine& engine, const v1::Plan& plan) {
  const auto never = [] { return false; };
  ASSIGN_OR_RETURN(const auto job, engine.Admit(plan, {}, {}, never));
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, job->Run(never));
  std::string all;
  for (const Tensor& output : outputs) {
    std::string bytes(output.type.bytes(), '\0');
    RETURN_IF_ERROR(job->backend().Copy(output.data(), reinterpret_cast<std::byte*>(bytes.data()),
                                        output.type.bytes()));
    all += bytes;
  }
  return all;
}

class Allocations : public test::Served {};

TEST_P(Allocations, AFailureCostsOnlyItsOwnCall) {
  v1::Plan plan;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(kPlan, &plan));
  int allocations_left = INT32_MAX;
  auto device = server::OpenDevice(GetParam().device, {.memory_limit = kGiB});
  Engine engine(std::make_unique<FailingDevice>(Must(std::move(device)), allocations_left), 0);
  const std::string want = Must(OutputBytes(engine, plan));
  const int allocations = INT32_MAX - allocations_left;
  ASSERT_GT(allocations, 20);
  for (int failing = 0; failing < allocations; ++failing) {
    allocations_left = failing;
    EXPECT_TRUE(test::Fails(OutputBytes(engine, plan).status(),
                            absl::StatusCode::kResourceExhausted, "out of memory"))
        << failing;
    EXPECT_EQ(engine.usage().used, 0);
  }
  EXPECT_TRUE(Must(OutputBytes(engine, plan)) == want);
}

INSTANTIATE_TEST_SUITE_P(On, Allocations, testing::ValuesIn(test::EveryDevice()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace riffle::engine
