// A server in this process and a client of it, on each device and over each transport.

#ifndef RIFFLE_TESTS_SUPPORT_SERVED_H_
#define RIFFLE_TESTS_SUPPORT_SERVED_H_

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "riffle/client.h"
#include "server/server.h"
#include "tests/support/checks.h"

namespace riffle::test {

enum class Transport : uint8_t {
  kTcp,      // As a user gets it: small calls inline, large ones streamed.
  kStriped,  // Everything in chunks, over several connections.
  kShared,   // Everything through shared memory.
};

enum class Thresholds : uint8_t {
  kDefault,
  kLowered,  // So that small inputs take every path.
  kHostile,  // The same, with samples that often mislead, hash tables that fill up, and 128-bit
             // words.
};

struct Setting {
  std::string device;
  Transport transport;
  Thresholds thresholds;
};

void PrintTo(const Setting& setting, std::ostream* out);

// Each device with each transport, and each with every set of thresholds.
std::vector<Setting> EverySetting();
// Each device with the default transport and thresholds.
std::vector<Setting> EveryDevice();

// A client of a CPU server with the default thresholds, to compare others with.
const Client& Reference();

// Skips a GPU's tests if there is none; or fails them, if $RIFFLE_TEST_DEVICE is "cuda".
class Served : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;
  void TearDown() override;

  const Client& client() const { return *client_; }
  const engine::Tuning& tuning() const { return tuning_; }

 private:
  engine::Tuning tuning_;
  std::unique_ptr<server::Server> server_;
  std::optional<Client> client_;
};

}  // namespace riffle::test

#endif  // RIFFLE_TESTS_SUPPORT_SERVED_H_
