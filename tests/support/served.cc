#include "tests/support/served.h"

#include <array>
#include <cstdlib>

#include "proto/text.h"

namespace riffle::test {
namespace {

engine::Tuning TuningFor(Thresholds thresholds) {
  engine::Tuning tuning{.poison = true};
  if (thresholds == Thresholds::kDefault) return tuning;
  tuning.cpu = {.step_bound_length = 16,
                .grain = 256,
                .grouped_k = 8,
                .quickselect_length = 128,
                .direct_length = 64};
  tuning.cuda = {.step_bound_length = 16,
                 .one_block_items = 40,
                 .tiny_length = 4,
                 .warp_length = 64,
                 .block_k = 16,
                 .block_length = 256,
                 .crowded_segments = 0.05,
                 .crowded_block_length = 2048,
                 .one_level_groups = 16,
                 .sorted_share = 1,
                 .samples = 1024,
                 .sample_margin = 2.5,
                 .merge_tile = 128,
                 .held_length = 2048,
                 .bucketed_scatter = 1000,
                 .elements_an_entry = 0,
                 .network_length = 20,
                 .tile_length = 256,
                 .buckets = 8,
                 .buckets_for_table = 8,
                 .radix_length = 1000};
  tuning.hash = {.most_keys_an_element = 0.5,
                 .small_slots = 16,
                 .middling_length = 1000,
                 .middling_slots = 128,
                 .most_sparse_slots = 64};
  tuning.ranked_length = 2;
  if (thresholds == Thresholds::kHostile) {
    tuning.cuda.sample_margin = 0;
    tuning.rank_margin = 0.5;
    tuning.hash = {
        .most_keys = 2000, .small_slots = 4, .sparse_slots_a_key = 1, .dense_slots_a_key = 1};
    tuning.narrow_word_bits = 0;
  }
  return tuning;
}

}  // namespace

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << setting.device << '_'
       << std::array{"tcp", "striped", "shared"}.at(static_cast<int>(setting.transport)) << '_'
       << std::array{"default", "lowered", "hostile"}.at(static_cast<int>(setting.thresholds));
}

std::vector<Setting> EveryDevice() {
  return {{"cpu", Transport::kTcp, Thresholds::kDefault},
          {"cuda", Transport::kTcp, Thresholds::kDefault}};
}

std::vector<Setting> EverySetting() {
  std::vector<Setting> settings = EveryDevice();
  for (const Setting& plain : EveryDevice()) {
    settings.push_back({plain.device, Transport::kStriped, Thresholds::kLowered});
    settings.push_back({plain.device, Transport::kShared, Thresholds::kHostile});
  }
  return settings;
}

const Client& Reference() {
  static const auto* const server =
      Must(server::Server::Start(engine::OpenCpu({}), {.listen = {"127.0.0.1:0"}})).release();
  static const auto* const client = new Client(Must(Connect(server->addresses().front())));
  return *client;
}

void Served::SetUp() {
  const Setting& setting = GetParam();
  tuning_ = TuningFor(setting.thresholds);
  auto device = server::OpenDevice(setting.device, {.tuning = tuning_});
  const char* required = std::getenv("RIFFLE_TEST_DEVICE");
  if (!device.ok() && (required == nullptr || setting.device != required))
    GTEST_SKIP() << device.status();

  const std::string address = setting.transport == Transport::kShared
                                  ? Text("unix:", testing::TempDir(), "riffle-", RandomHex(8))
                                  : "127.0.0.1:0";
  server_ =
      Must(server::Server::Start(Must(std::move(device)), {.listen = {address}, .cpu_below = 0}));
  ConnectOptions options;
  if (setting.transport != Transport::kTcp) {
    options = {.inline_bytes = 0, .bytes_per_connection = 4096, .max_connections = 3};
  }
  client_ = Must(Connect(server_->addresses().front(), options));
}

void Served::TearDown() {
  if (client_) {
    EXPECT_EQ(Must(client_->Info()).memory_used, 0) << "the server's memory leaked";
  }
  client_.reset();
  server_.reset();
}

}  // namespace riffle::test
