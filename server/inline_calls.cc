#include "server/inline_calls.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "proto/host_memory.h"
#include "proto/thread_pool.h"

namespace riffle::server {
namespace {

// Each call that is not tiny has a thread.
constexpr int kMaxOpen = 1024;
constexpr int kMaxThreads = 8;
// About a client's turn-round, from one reply to its next request.
constexpr auto kPollTime = std::chrono::microseconds(200);
// The server is crowded after this many calls with no wait as long as kRest between them.
constexpr int kBacklog = 4;
constexpr auto kRest = std::chrono::microseconds(10);
// How often to ask whether it still is.
constexpr auto kReviewTime = std::chrono::milliseconds(20);

gpr_timespec NextReview() {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_millis(kReviewTime.count(), GPR_TIMESPAN));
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

  static void Open(InlineCalls& calls, Queue& queue) {
    auto* slot = new Slot(calls, queue);
    ++queue.slots;
    ++queue.waiting;
    slot->context_.AsyncNotifyWhenDone(&slot->ended_);
    calls.service_.RequestRun(&slot->context_, &slot->request_, &slot->responder_,
                              queue.events.get(), queue.events.get(), &slot->arrived_);
  }

 private:
  Slot(InlineCalls& calls, Queue& queue) : calls_(calls), queue_(queue) {}

  void Arrived(bool ok) {
    // At shutdown; a call that never began has no other events.
    if (!ok) return Delete();
    calls_.ReplaceSlot(queue_);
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
    std::atomic<int>& slots = queue_.slots;
    delete this;
    --slots;
  }

  InlineCalls& calls_;
  Queue& queue_;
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
      queues_(std::clamp(UsableCores() / 2, 3, kMaxThreads)) {
  for (Queue& queue : queues_) queue.events = builder.AddCompletionQueue();
}

void InlineCalls::Start() {
  Slot::Open(*this, queues_.front());
  threads_.emplace_back(&InlineCalls::Lead, this);
  for (Queue& queue : std::span(queues_).subspan(1))
    threads_.emplace_back([this, &queue] { Help(queue); });
}

void InlineCalls::Stop() {
  {
    const absl::MutexLock lock(&mutex_);
    mode_ = Mode::kStopped;
  }
  // The leader's last, since a call on another may still open a slot there.
  for (const Queue& queue : queues_ | std::views::reverse) {
    while (queue.slots > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  for (const Queue& queue : queues_) queue.events->Shutdown();
  threads_.clear();
}

// gRPC holds calls back until there is a slot. A slot cannot be withdrawn, so after a crowd the
// leader has none until calls have used up the helpers'.
void InlineCalls::ReplaceSlot(Queue& queue) {
  --queue.waiting;
  if (mode_ == Mode::kCrowded) return Slot::Open(*this, queue);
  if (std::ranges::all_of(queues_, [](const Queue& each) { return each.waiting == 0; }))
    Slot::Open(*this, queues_.front());
}

InlineCalls::Handled InlineCalls::Queue::HandleNext(gpr_timespec deadline) const {
  void* tag = nullptr;
  bool ok = false;
  const auto outcome = events->AsyncNext(&tag, &ok, deadline);
  if (outcome == grpc::CompletionQueue::SHUTDOWN) return Handled::kShutdown;
  if (outcome == grpc::CompletionQueue::TIMEOUT) return Handled::kNothing;
  return static_cast<Slot::Event*>(tag)->Handle(ok) ? Handled::kArrival : Handled::kOther;
}

bool InlineCalls::ServeAlone() {
  // With few cores, polling would take time from the callers.
  static const auto poll_time = UsableCores() >= 4 ? kPollTime : kRest;
  int without_rest = 0;
  for (Clock::time_point last_event = Clock::now(); without_rest < kBacklog;) {
    const Clock::duration rest = Clock::now() - last_event;
    if (rest >= kRest) without_rest = 0;
    const Handled handled = queues_.front().HandleNext(
        rest < poll_time ? gpr_time_0(GPR_CLOCK_MONOTONIC) : gpr_inf_future(GPR_CLOCK_MONOTONIC));
    if (handled == Handled::kShutdown) return false;
    if (handled == Handled::kNothing) continue;
    if (handled == Handled::kArrival && streams_.any_open()) break;
    without_rest += handled == Handled::kArrival ? 1 : 0;
    last_event = Clock::now();
  }
  overlapped_ = true;
  return true;
}

InlineCalls::Handled InlineCalls::ServeWithOthers(Queue& own) {
  if (mode_ == Mode::kCrowded && own.waiting == 0) {
    const absl::MutexLock lock(&mutex_);
    if (mode_ != Mode::kStopped) Slot::Open(*this, own);
  }
  const bool shares = own.slots == 0 && mode_ == Mode::kBesideStreams;
  return (shares ? queues_.front() : own).HandleNext(NextReview());
}

bool InlineCalls::ServeUntilReview() {
  for (const auto end = Clock::now() + kReviewTime; Clock::now() < end;) {
    if (ServeWithOthers(queues_.front()) == Handled::kShutdown) return false;
  }
  return true;
}

void InlineCalls::Lead() {
  while (mode_ == Mode::kAlone ? ServeAlone() : ServeUntilReview()) {
    const Mode by_calls = overlapped_.exchange(false) ? Mode::kCrowded : Mode::kAlone;
    const Mode mode = streams_.any_open() ? Mode::kBesideStreams : by_calls;
    const absl::MutexLock lock(&mutex_);
    if (mode_ != Mode::kStopped) mode_ = mode;
  }
}

void InlineCalls::Help(Queue& own) {
  const auto is_wanted = [&] { return mode_ != Mode::kAlone || own.slots > 0; };
  do {
    if (is_wanted()) continue;
    const absl::MutexLock lock(&mutex_, absl::Condition(&is_wanted));
  } while (ServeWithOthers(own) != Handled::kShutdown);
}

}  // namespace riffle::server
