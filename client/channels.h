// Connections to one server. Small calls and bulk data never share one, so that a small call does
// not wait behind megabytes in a socket.

#ifndef RIFFLE_CLIENT_CHANNELS_H_
#define RIFFLE_CLIENT_CHANNELS_H_

#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "client/rpc.h"

namespace riffle::internal {

// Thread-safe.
class ChannelPool {
 public:
  ChannelPool(std::string address, int max_channels)
      : address_(std::move(address)), max_channels_(max_channels) {}

  // The channel with the fewest borrowers; a new one if all have some and there may be more.
  Channel Borrow();

  // Forgets every channel, so that the next call connects afresh with no back-off of gRPC's own.
  void Reset();

 private:
  const std::string address_;
  const int max_channels_;
  absl::Mutex mutex_;
  // A pointer to a pointer, whose use count is that of the borrowers alone.
  std::vector<std::shared_ptr<Channel>> channels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_CHANNELS_H_
