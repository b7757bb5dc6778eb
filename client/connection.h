// All that a client and its copies share: channels, memory, leases, and the rule for retries.

#ifndef RIFFLE_CLIENT_CONNECTION_H_
#define RIFFLE_CLIENT_CONNECTION_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/notification.h"
#include "client/channels.h"
#include "client/leases.h"
#include "client/memory.h"
#include "client/private_server.h"
#include "riffle/options.h"
#include "riffle/tensor.h"

namespace riffle::internal {

// Thread-safe.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  static std::shared_ptr<Connection> Create(const Route& route, const ConnectOptions& options,
                                            std::unique_ptr<PrivateServer> server);

  const std::string& address() const { return address_; }
  const ConnectOptions& options() const { return options_; }
  int max_lanes() const { return max_lanes_; }
  ChannelPool& small_channels() { return small_channels_; }
  ChannelPool& bulk_channels() { return bulk_channels_; }
  Memory& memory() { return memory_; }
  Leases& leases() { return leases_; }

  // Starts gRPC and the keeper, or says why this process can make no calls.
  absl::Status Begin();

  // Calls `attempt` until it succeeds, fails in a way that another try cannot mend, or runs out of
  // time.
  absl::Status Retry(const CallOptions& options,
                     absl::FunctionRef<absl::Status(Patience&)> attempt);

  // A unary call, retried.
  absl::Status Call(const std::string& method, const google::protobuf::Message& request,
                    google::protobuf::Message& response, const CallOptions& options);

  // A tensor that renews its lease, if it has one, for as long as it lives.
  Tensor Hold(TensorType type, Residence residence, double lease_seconds);

  // Tells the server of the tensors that have been dropped, if it answers soon.
  void ReleaseDropped();

  void Close();

 private:
  Connection(const Route& route, const ConnectOptions& options,
             std::unique_ptr<PrivateServer> server);

  absl::Status CallBriefly(const char* method, const google::protobuf::Message& request,
                           google::protobuf::Message& response, bool until_closed);
  absl::Status CheckOpen() const;
  absl::Status WithAddress(const absl::Status& status) const;
  // The keeper renews leases, releases what was dropped, and trims idle memory.
  void Keep();
  void RenewLeases();

  const std::string address_;
  const ConnectOptions options_;
  const int max_lanes_;
  ChannelPool small_channels_;
  ChannelPool bulk_channels_;
  Memory memory_;
  Leases leases_;
  std::atomic<bool> ever_reached_ = false;

  std::unique_ptr<PrivateServer> server_;
  const bool is_private_;
  std::once_flag keeper_started_;
  std::thread keeper_;
  std::once_flag closing_;
  absl::Notification closed_;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_CONNECTION_H_
