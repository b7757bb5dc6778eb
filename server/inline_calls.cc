#include "server/inline_calls.h"

#include <algorithm>

#include "proto/host_memory.h"
#include "proto/thread_pool.h"

namespace riffle::server {
namespace {

constexpr int kWaitingSlots = 64;
// Each call that is not tiny has a thread.
constexpr int kMaxOpen = 1024;
constexpr int kMaxHelpers = 4;
// About a client's turn-round, from one reply to its next request.
constexpr auto kPollTime = std::chrono::microseconds(200);
// The server is crowded after this many calls with no wait as long as kRest between them.
constexpr int kBacklog = 4;
constexpr auto kRest = std::chrono::microseconds(10);

// When to ask whether it still is.
gpr_timespec NextReview() {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(20, GPR_TIMESPAN));
}

}  // namespace

// One call, from waiting for it until gRPC has finished with it; then it deletes itself.
class InlineCalls::Slot {
 public:
  // A completion queue's tag.
  struct Event {
    Slot* slot;
    void (Slot::*handler)(bool ok);

    // Says whether it was a call's arrival.
    bool Handle(bool ok) const {
      const bool arrival = handler == &Slot::Arrived;
      (slot->*handler)(ok);
      return arrival;
    }
  };

  static void Open(InlineCalls& calls) {
    auto* slot = new Slot(calls);
    ++calls.slots_;
    slot->context_.AsyncNotifyWhenDone(&slot->ended_);
    calls.service_.RequestRun(&slot->context_, &slot->request_, &slot->responder_,
                              calls.calls_queue_.get(), calls.calls_queue_.get(), &slot->arrived_);
  }

 private:
  explicit Slot(InlineCalls& calls) : calls_(calls) {}

  void Arrived(bool ok) {
    // At shutdown; a call that never began has no other events.
    if (!ok) return Delete();
    Open(calls_);
    ++calls_.open_;
    const absl::StatusOr<Tenant*> tenant = calls_.door_.Enter(context_, Door::Method::kRun);
    if (!tenant.ok()) return Finish(tenant.status());
    tenant_ = *tenant;
    if (calls_.answering_++ > 0) calls_.overlapped_ = true;
    const absl::Status status = Run(/*only_if_tiny=*/true);
    --calls_.answering_;
    if (!absl::IsFailedPrecondition(status)) return Finish(status);
    if (calls_.open_ > kMaxOpen)
      return Finish(absl::ResourceExhaustedError("too many calls are waiting"));
    ThreadPool::Shared().Run([this] { Finish(Run(/*only_if_tiny=*/false)); });
  }

  absl::Status Run(bool only_if_tiny) {
    return calls_.service_.RunInline(
        *tenant_, request_, only_if_tiny, [this] { return abandoned_.load(); },
        *response_.mutable_result());
  }

  void Finish(const absl::Status& status) {
    responder_.Finish(response_, calls_.door_.Leave(context_, Door::Method::kRun, tenant_, status),
                      &replied_);
  }

  void Ended(bool ok) {
    abandoned_ = true;
    CountDown(ok);
  }

  void CountDown(bool /*ok*/) {
    if (--events_left_ > 0) return;
    --calls_.open_;
    Delete();
  }

  void Delete() {
    std::atomic<int>& slots = calls_.slots_;
    delete this;
    --slots;
  }

  InlineCalls& calls_;
  Tenant* tenant_ = nullptr;
  grpc::ServerContext context_;
  v1::RunRequest request_;
  v1::RunResponse response_;
  grpc::ServerAsyncResponseWriter<v1::RunResponse> responder_{&context_};
  Event arrived_{this, &Slot::Arrived};
  Event replied_{this, &Slot::CountDown};
  Event ended_{this, &Slot::Ended};
  std::atomic<int> events_left_ = 2;
  std::atomic<bool> abandoned_ = false;
};

InlineCalls::InlineCalls(Service& service, Door& door, const Streams& streams,
                         grpc::ServerBuilder& builder)
    : service_(service),
      door_(door),
      streams_(streams),
      calls_queue_(builder.AddCompletionQueue()),
      polling_queue_(builder.AddCompletionQueue()) {}

void InlineCalls::Start() {
  for (int i = 0; i < kWaitingSlots; ++i) Slot::Open(*this);
  threads_.emplace_back(&InlineCalls::Lead, this);
  for (int i = std::clamp(UsableCores(), 2, kMaxHelpers); i > 0; --i)
    threads_.emplace_back(&InlineCalls::Help, this);
}

void InlineCalls::Stop() {
  while (slots_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  calls_queue_->Shutdown();
  polling_queue_->Shutdown();
  threads_.clear();
}

InlineCalls::Handled InlineCalls::HandleNext(gpr_timespec deadline) {
  void* tag = nullptr;
  bool ok = false;
  const auto outcome = calls_queue_->AsyncNext(&tag, &ok, deadline);
  if (outcome == grpc::CompletionQueue::SHUTDOWN) return Handled::kShutdown;
  if (outcome == grpc::CompletionQueue::TIMEOUT) return Handled::kNothing;
  return static_cast<Slot::Event*>(tag)->Handle(ok) ? Handled::kArrival : Handled::kOther;
}

InlineCalls::Mode InlineCalls::ServeAlone() {
  // With few cores, polling would take time from the callers.
  static const auto poll_time = UsableCores() >= 4 ? kPollTime : kRest;
  int without_rest = 0;
  for (Clock::time_point last_event = Clock::now(); without_rest < kBacklog;) {
    const Clock::duration rest = Clock::now() - last_event;
    if (rest >= kRest) without_rest = 0;
    const Handled handled = HandleNext(rest < poll_time ? gpr_time_0(GPR_CLOCK_MONOTONIC)
                                                        : gpr_inf_future(GPR_CLOCK_MONOTONIC));
    if (handled == Handled::kShutdown) return Mode::kStopped;
    if (handled == Handled::kNothing) continue;
    if (handled == Handled::kArrival && streams_.any_open()) break;
    without_rest += handled == Handled::kArrival ? 1 : 0;
    last_event = Clock::now();
  }
  return Mode::kCrowded;
}

InlineCalls::Mode InlineCalls::PollForHelpers() {
  void* tag = nullptr;
  bool ok = false;
  do {
    if (polling_queue_->AsyncNext(&tag, &ok, NextReview()) == grpc::CompletionQueue::SHUTDOWN)
      return Mode::kStopped;
  } while (overlapped_.exchange(false) || streams_.any_open());
  return Mode::kAlone;
}

void InlineCalls::Lead() {
  for (Mode mode = Mode::kAlone; mode != Mode::kStopped;) {
    mode = mode == Mode::kAlone ? ServeAlone() : PollForHelpers();
    const absl::MutexLock lock(&mutex_);
    mode_ = mode;
  }
}

void InlineCalls::Help() {
  const auto is_wanted = +[](Mode* mode) { return *mode != Mode::kAlone; };
  do {
    const absl::ReaderMutexLock lock(&mutex_, absl::Condition(is_wanted, &mode_));
  } while (HandleNext(NextReview()) != Handled::kShutdown);
}

}  // namespace riffle::server
