#include "server/inline_calls.h"

#include <algorithm>

#include "proto/host_memory.h"
#include "proto/thread_pool.h"

namespace riffle::server {
namespace {

constexpr int kWaitingSlots = 64;
// Each call that is not tiny has a thread.
constexpr int kMaxSlots = kWaitingSlots + 1024;
constexpr int kMaxHelpers = 3;
// About a client's turn-round, from one reply to its next request.
constexpr auto kPollTime = std::chrono::microseconds(200);
// A thread wants help after this many calls with no wait as long as kRest between them.
constexpr int kBacklog = 4;
constexpr auto kRest = std::chrono::microseconds(10);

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
    calls.service_.RequestRun(&slot->context_, &slot->request_, &slot->responder_, &calls.queue_,
                              &calls.queue_, &slot->arrived_);
  }

 private:
  explicit Slot(InlineCalls& calls) : calls_(calls) {}

  void Arrived(bool ok) {
    // At shutdown; a call that never began has no other events.
    if (!ok) return Delete();
    Open(calls_);
    const absl::Status status = Run(/*only_if_tiny=*/true);
    if (!absl::IsFailedPrecondition(status)) return Finish(status);
    if (calls_.slots_ > kMaxSlots)
      return Finish(absl::ResourceExhaustedError("too many calls are waiting"));
    ThreadPool::Shared().Run([this] { Finish(Run(/*only_if_tiny=*/false)); });
  }

  absl::Status Run(bool only_if_tiny) {
    return calls_.service_.RunInline(
        request_, only_if_tiny, [this] { return abandoned_.load(); }, *response_.mutable_result());
  }

  void Finish(const absl::Status& status) {
    responder_.Finish(response_, Reply(context_, status), &replied_);
  }

  void Ended(bool ok) {
    abandoned_ = true;
    CountDown(ok);
  }

  void CountDown(bool /*ok*/) {
    if (--events_left_ == 0) Delete();
  }

  void Delete() {
    std::atomic<int>& slots = calls_.slots_;
    delete this;
    --slots;
  }

  InlineCalls& calls_;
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

InlineCalls::InlineCalls(Service& service, grpc::ServerCompletionQueue& queue)
    : service_(service), queue_(queue) {
  for (int i = 0; i < kWaitingSlots; ++i) Slot::Open(*this);
  threads_.emplace_back(&InlineCalls::Lead, this);
  for (int i = std::min(UsableCores() / 2 - 1, kMaxHelpers); i > 0; --i)
    threads_.emplace_back(&InlineCalls::Help, this);
}

InlineCalls::~InlineCalls() {
  while (slots_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  queue_.Shutdown();
  const absl::MutexLock lock(&mutex_);
  stopping_ = true;
  help_wanted_.SignalAll();
}

bool InlineCalls::TakeTurn() {
  return !polling_.load(std::memory_order_relaxed) &&
         !polling_.exchange(true, std::memory_order_acquire);
}

bool InlineCalls::HandleNext(gpr_timespec deadline, bool& arrival) {
  void* tag = nullptr;
  bool ok = false;
  const auto outcome = queue_.AsyncNext(&tag, &ok, deadline);
  polling_.store(false, std::memory_order_release);
  if (outcome == grpc::CompletionQueue::SHUTDOWN) drained_ = true;
  if (outcome != grpc::CompletionQueue::GOT_EVENT) return false;
  arrival = static_cast<Slot::Event*>(tag)->Handle(ok);
  return true;
}

void InlineCalls::HandleWhileBusy() {
  // With few cores, polling would take time from the callers.
  static const auto poll_time = UsableCores() >= 4 ? kPollTime : 0 * kPollTime;
  int without_rest = 0;
  Clock::time_point last_event = Clock::now();
  for (Clock::duration rest{}; !drained_;) {
    if (bool arrival = false; TakeTurn() && HandleNext(gpr_time_0(GPR_CLOCK_MONOTONIC), arrival)) {
      without_rest = rest < kRest ? without_rest + (arrival ? 1 : 0) : 0;
      if (without_rest >= kBacklog) {
        without_rest = 0;
        help_wanted_.Signal();
      }
      last_event = Clock::now();
      rest = {};
    } else if (rest = Clock::now() - last_event; rest >= poll_time) {
      return;
    }
  }
}

void InlineCalls::Lead() {
  for (bool arrival = false; !drained_; HandleWhileBusy()) {
    if (TakeTurn()) HandleNext(gpr_inf_future(GPR_CLOCK_MONOTONIC), arrival);
  }
}

void InlineCalls::Help() {
  for (;; HandleWhileBusy()) {
    const absl::MutexLock lock(&mutex_);
    if (stopping_) return;
    help_wanted_.Wait(&mutex_);
  }
}

}  // namespace riffle::server
