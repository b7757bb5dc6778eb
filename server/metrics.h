// Prometheus metrics. Every label's values are fixed here, so no client can add a series.

#ifndef RIFFLE_SERVER_METRICS_H_
#define RIFFLE_SERVER_METRICS_H_

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/budget.h"
#include "riffle/v1/plan.pb.h"

namespace riffle::server {

// Thread-safe. It records nothing until it listens.
class Metrics {
 public:
  enum class Method : uint8_t { kRun, kRunStream, kJoin, kRelease, kRenew, kList, kInfo };
  enum class Phase : uint8_t { kQueue, kUpload, kCompute, kDownload };

  // What is read at each scrape.
  struct State {
    bool serving;
    engine::Budget::Usage usage;
  };

  Metrics();
  ~Metrics();

  // Serves /metrics at "HOST:PORT", and returns the port. Call it before any other method.
  absl::StatusOr<int> Listen(const std::string& address, std::function<State()> state);

  void CountCall(Method method, absl::StatusCode code);
  void TimePhase(Phase phase, double milliseconds);
  void CountInput(int64_t bytes);
  void CountOutput(int64_t bytes);

 private:
  struct Series;

  std::unique_ptr<Series> series_;
};

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_METRICS_H_
