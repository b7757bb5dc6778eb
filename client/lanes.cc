#include "client/lanes.h"

#include <algorithm>

#include "proto/status.h"
#include "proto/thread_pool.h"

namespace riffle::internal {
namespace {

class JoinedLanes {
 public:
  JoinedLanes(Connection& connection, Transfer& transfer, const v1::Ticket& ticket)
      : connection_(connection), transfer_(transfer), ticket_(ticket) {}

  void Start(int lane) {
    const absl::MutexLock lock(&mutex_);
    ++running_;
    ThreadPool::Shared().Run([this, lane] {
      const absl::Status status = Run(lane);
      const absl::MutexLock lock(&mutex_);
      failure_.Update(status);
      --running_;
    });
  }

  // Waits for the lanes, and stops them first if the call's own stream has failed.
  absl::StatusOr<int> Finish(absl::Status own_status, Patience& patience) {
    const auto all_ended = +[](int* running) { return *running == 0; };
    for (bool ended = false; !ended;) {
      own_status.Update(patience.Check());
      const absl::MutexLock lock(&mutex_);
      failure_.Update(own_status);
      ended = mutex_.AwaitWithTimeout(absl::Condition(all_ended, &running_),
                                      absl::FromChrono(Patience::kPoll));
    }
    RETURN_IF_ERROR(own_status);
    RETURN_IF_ERROR(failure());
    return joined_ + 1;
  }

 private:
  absl::Status failure() {
    const absl::MutexLock lock(&mutex_);
    return failure_;
  }

  absl::Status Run(int lane) {
    bool joined = false;
    // The call's own thread watches the deadline.
    Patience patience(std::nullopt, [&] {
      return !joined && transfer_.exhausted() ? absl::CancelledError() : failure();
    });
    Rpc stream(connection_.bulk_channels().Borrow(), MethodName("Join"), patience);
    v1::JoinRequest request;
    *request.mutable_ticket() = ticket_;
    v1::JoinResponse response;
    joined = stream.Open(request).ok() && stream.Receive(response).ok() && response.has_joined();
    if (!joined) return absl::OkStatus();
    ++joined_;
    RETURN_IF_ERROR(transfer_.Carry(stream, lane));
    if (ticket_.download()) return absl::OkStatus();
    // The server has every chunk once it has ended the stream.
    RETURN_IF_ERROR(stream.SendLast(nullptr));
    ASSIGN_OR_RETURN(const auto frame, stream.Read());
    return frame ? Unexpected("it sent too much on a joined stream") : absl::OkStatus();
  }

  Connection& connection_;
  Transfer& transfer_;
  const v1::Ticket& ticket_;
  std::atomic<int> joined_ = 0;
  absl::Mutex mutex_;
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

int LanesFor(const Connection& connection, int64_t bytes) {
  const int64_t each = std::max<int64_t>(connection.options().bytes_per_connection, 1);
  return static_cast<int>(std::clamp<int64_t>(bytes / each, 1, connection.max_lanes()));
}

absl::StatusOr<int> RunLanes(Connection& connection, Transfer& transfer, Rpc& own_stream,
                             const v1::Ticket& ticket, Patience& patience) {
  JoinedLanes joined(connection, transfer, ticket);
  for (int lane = 1; lane < transfer.lanes(); ++lane) joined.Start(lane);
  return joined.Finish(transfer.Carry(own_stream, 0), patience);
}

}  // namespace riffle::internal
