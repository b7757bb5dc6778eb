#include "client/connection.h"

#include <algorithm>
#include <random>

#include "client/process.h"
#include "proto/address.h"
#include "proto/status.h"
#include "riffle/client.h"
#include "riffle/v1/service.pb.h"

namespace riffle::internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

// Long enough for a supervisor to restart a server; but a wrong address should fail fast.
constexpr seconds kRetryTime(15);
constexpr seconds kRetryTimeIfNeverReached(1);
constexpr milliseconds kFirstBackOff(10);
constexpr milliseconds kLongestBackOff(500);
constexpr seconds kBriefCallTime(2);
constexpr absl::Duration kKeeperPeriod = absl::Milliseconds(100);
constexpr int kMostLanes = 8;

// From half to all of the back-off, so that clients that failed together do not return together.
absl::Status Sleep(Clock::duration back_off, Patience& patience) {
  const Clock::time_point end =
      Clock::now() + back_off / 2 + back_off * (std::random_device()() % 128) / 256;
  while (Clock::now() < end) {
    std::this_thread::sleep_for(std::min(patience.NextWait(), end - Clock::now()));
    RETURN_IF_ERROR(patience.Check());
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<Connection> Connection::Create(const Route& route, const ConnectOptions& options,
                                               std::unique_ptr<PrivateServer> server) {
  return {new Connection(route, options, std::move(server)), [](Connection* connection) {
            if (ForkedAfterGrpc()) return;
            connection->Close();
            delete connection;
          }};
}

Connection::Connection(const Route& route, const ConnectOptions& options,
                       std::unique_ptr<PrivateServer> server)
    : address_(route.address),
      options_(options),
      max_lanes_(
          std::max(options.max_connections.value_or(std::min(UsableCores(), kMostLanes)), 1)),
      small_channels_(route, max_lanes_),
      bulk_channels_(route, 2 * max_lanes_),
      memory_(options.share_memory ? UnixSocketPath(address_) : std::nullopt),
      server_(std::move(server)),
      is_private_(server_ != nullptr) {}

absl::Status Connection::CheckOpen() const {
  return closed_.HasBeenNotified() ? absl::FailedPreconditionError("the client is closed")
                                   : absl::OkStatus();
}

absl::Status Connection::Begin() {
  RETURN_IF_ERROR(StartGrpc());
  std::call_once(keeper_started_, [this] { keeper_ = std::thread(&Connection::Keep, this); });
  return CheckOpen();
}

absl::Status Connection::Retry(const CallOptions& options,
                               absl::FunctionRef<absl::Status(Patience&)> attempt) {
  RETURN_IF_ERROR(Begin());
  std::optional<Clock::time_point> deadline;
  // A longer one would overflow the clock.
  if (options.timeout && *options.timeout < absl::Hours(24 * 365)) {
    deadline =
        Clock::now() + absl::ToChronoNanoseconds(std::max(*options.timeout, absl::ZeroDuration()));
  }
  Patience patience(deadline, [&] {
    if (options.cancelled && options.cancelled())
      return absl::CancelledError("the call was cancelled");
    return CheckOpen();
  });
  const Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> first_failure;
  absl::Status last_failure;
  int device_faults = 0;
  for (Clock::duration back_off = kFirstBackOff;;
       back_off = std::min<Clock::duration>(2 * back_off, kLongestBackOff)) {
    const Clock::time_point attempt_start = Clock::now();
    const absl::Status status = attempt(patience);
    // A timeout is blamed on what took most of it: the earlier failures, or this attempt.
    if (absl::IsDeadlineExceeded(status) && first_failure &&
        attempt_start - start > Clock::now() - attempt_start) {
      return WithAddress(last_failure);
    }
    if (absl::IsUnavailable(status)) {
      small_channels_.Reset();
      bulk_channels_.Reset();
    } else if (!absl::IsDeadlineExceeded(status)) {
      ever_reached_ = true;
    }
    if (!absl::IsUnavailable(status) &&
        !(absl::IsResourceExhausted(status) && IsRetryable(status))) {
      return status;
    }
    // A plan that may have crashed one GPU must not go on to crash a fleet.
    if (IsPermanent(status) && ++device_faults > 1) return WithAddress(status);
    if (!options.retry) return WithAddress(status);
    if (!first_failure) first_failure = Clock::now();
    last_failure = status;
    // Nobody restarts a private server.
    const seconds retry_time =
        ever_reached_ && !is_private_ ? kRetryTime : kRetryTimeIfNeverReached;
    if (!options.timeout && Clock::now() - *first_failure > retry_time) return WithAddress(status);
    if (const absl::Status ended = Sleep(back_off, patience); !ended.ok()) {
      return absl::IsDeadlineExceeded(ended) ? WithAddress(status) : ended;
    }
  }
}

absl::Status Connection::WithAddress(const absl::Status& status) const {
  if (is_private_ && absl::IsUnavailable(status))
    return Within(status, "the private server has ended");
  return Within(status, "the server at ", Escape(address_),
                absl::IsUnavailable(status) ? " is unavailable" : " is busy");
}

absl::Status Connection::Call(const std::string& method, const google::protobuf::Message& request,
                              google::protobuf::Message& response, const CallOptions& options) {
  return Retry(options, [&](Patience& patience) {
    return Rpc(small_channels_.Borrow(), method, patience).Call(request, response);
  });
}

absl::Status Connection::CallBriefly(const char* method, const google::protobuf::Message& request,
                                     google::protobuf::Message& response, bool until_closed) {
  Patience patience(Clock::now() + kBriefCallTime,
                    [&] { return until_closed ? CheckOpen() : absl::OkStatus(); });
  absl::Status status =
      Rpc(small_channels_.Borrow(), MethodName(method), patience).Call(request, response);
  if (absl::IsUnavailable(status)) small_channels_.Reset();
  return status;
}

Tensor Connection::Hold(TensorType type, Residence residence, double lease_seconds) {
  if (!residence.name.empty())
    return {std::move(type), std::make_shared<Residence>(std::move(residence))};
  leases_.Hold(residence.handle, lease_seconds);
  const auto drop = [connection = shared_from_this()](const Residence* dropped) {
    if (!ForkedAfterGrpc()) connection->leases_.Drop(dropped->handle);
    delete dropped;
  };
  return {std::move(type),
          std::shared_ptr<const Residence>(new Residence(std::move(residence)), drop)};
}

void Connection::ReleaseDropped() {
  for (std::vector<std::string> dropped; !(dropped = leases_.TakeDropped()).empty();) {
    v1::ReleaseRequest request;
    for (std::string& handle : dropped) request.add_tensors()->set_handle(std::move(handle));
    v1::ReleaseResponse response;
    // If this fails, their leases will run out.
    if (!CallBriefly("Release", request, response, /*until_closed=*/false).ok()) return;
  }
}

void Connection::RenewLeases() {
  constexpr size_t kBatch = 1 << 16;
  const std::vector<std::string> due = leases_.Due();
  v1::RenewResponse response;
  for (size_t first = 0; first < due.size(); first += kBatch) {
    const auto batch = std::span(due).subspan(first, std::min(kBatch, due.size() - first));
    v1::RenewRequest request;
    request.mutable_handles()->Add(batch.begin(), batch.end());
    if (!CallBriefly("Renew", request, response, /*until_closed=*/true).ok()) return;
  }
  if (!due.empty()) leases_.Renewed(response.lease_seconds());
}

void Connection::Keep() {
  while (!closed_.WaitForNotificationWithTimeout(kKeeperPeriod)) {
    RenewLeases();
    ReleaseDropped();
    memory_.Trim();
  }
}

void Connection::Close() {
  if (ForkedAfterGrpc()) return;
  std::call_once(closing_, [this] {
    closed_.Notify();
    std::call_once(keeper_started_, [] {});  // From here on it cannot start.
    if (keeper_.joinable()) keeper_.join();
    leases_.DropAll();
    if (!is_private_) ReleaseDropped();
    small_channels_.Reset();
    bulk_channels_.Reset();
    server_.reset();
    memory_.Clear();
  });
}

}  // namespace riffle::internal
