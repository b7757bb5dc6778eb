#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "proto/status.h"

namespace riffle::server {
namespace {

constexpr std::array kMethods = {"Run", "RunStream", "Join", "Release", "Renew", "List", "Info"};
constexpr std::array kPhases = {"queue", "upload", "compute", "download"};
constexpr int kCodes = static_cast<int>(absl::StatusCode::kUnauthenticated) + 1;

class Gauges final : public prometheus::Collectable {
 public:
  explicit Gauges(std::function<Metrics::State()> state) : state_(std::move(state)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry now;
    const auto add = [&](const char* name, const char* help, int64_t value) {
      prometheus::BuildGauge().Name(name).Help(help).Register(now).Add({}).Set(
          static_cast<double>(value));
    };
    const auto [serving, usage] = state_();
    add("riffle_serving", "1 unless the server is stopping or its device has failed.",
        serving ? 1 : 0);
    add("riffle_queued_calls", "Calls that are waiting for memory.", usage.waiting);
    add("riffle_memory_limit_bytes", "What calls and resident tensors may hold.", usage.limit);
    add("riffle_memory_used_bytes", "What they hold.", usage.used);
    add("riffle_memory_resident_bytes", "What resident tensors hold.", usage.resident);
    return now.Collect();
  }

 private:
  const std::function<Metrics::State()> state_;
};

}  // namespace

struct Metrics::Series {
  explicit Series(std::function<State()> state)
      : gauges(std::make_shared<Gauges>(std::move(state))) {
    // All start at zero, so that a rate sees the first error too.
    auto& ended = prometheus::BuildCounter()
                      .Name("riffle_calls_total")
                      .Help("Calls that have ended.")
                      .Register(*registry);
    for (const char* method : kMethods) {
      for (int code = 0; code < kCodes; ++code) {
        calls.push_back(
            &ended.Add({{"method", method},
                        {"code", absl::StatusCodeToString(static_cast<absl::StatusCode>(code))}}));
      }
    }
    auto& times = prometheus::BuildHistogram()
                      .Name("riffle_phase_seconds")
                      .Help("The time that plans took in each phase.")
                      .Register(*registry);
    const prometheus::Histogram::BucketBoundaries bounds = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03,
                                                            0.1,  0.3,  1,    3,    10,   30};
    for (const char* phase : kPhases) phases.push_back(&times.Add({{"phase", phase}}, bounds));
    auto& bytes = prometheus::BuildCounter()
                      .Name("riffle_tensor_bytes_total")
                      .Help("The contents of tensors that were moved.")
                      .Register(*registry);
    input = &bytes.Add({{"direction", "in"}});
    output = &bytes.Add({{"direction", "out"}});
  }

  const std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  const std::shared_ptr<prometheus::Collectable> gauges;
  std::vector<prometheus::Counter*> calls;
  std::vector<prometheus::Histogram*> phases;
  prometheus::Counter* input;
  prometheus::Counter* output;
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() = default;
Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Listen(const std::string& address, std::function<State()> state) {
  series_ = std::make_unique<Series>(std::move(state));
  try {
    series_->exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", absl::StrReplaceAll(address, {{"localhost", "127.0.0.1"}}),
        "num_threads", "2", "request_timeout_ms", "5000"});
  } catch (const std::exception&) {
    return Error(absl::StatusCode::kUnavailable, "cannot serve metrics on ", Quote(address),
                 "; is it in use, or not this machine's?");
  }
  series_->exposer->RegisterCollectable(series_->registry);
  series_->exposer->RegisterCollectable(series_->gauges);
  return series_->exposer->GetListeningPorts().front();
}

void Metrics::CountCall(Method method, absl::StatusCode code) {
  if (series_)
    series_->calls[static_cast<int>(method) * kCodes + static_cast<int>(code)]->Increment();
}

void Metrics::TimePhase(Phase phase, double milliseconds) {
  if (series_) series_->phases[std::to_underlying(phase)]->Observe(milliseconds / 1000);
}

void Metrics::CountInput(int64_t bytes) {
  if (series_) series_->input->Increment(static_cast<double>(bytes));
}

void Metrics::CountOutput(int64_t bytes) {
  if (series_) series_->output->Increment(static_cast<double>(bytes));
}

}  // namespace riffle::server
