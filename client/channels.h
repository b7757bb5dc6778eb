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
  ChannelPool(Route route, int max_channels)
      : route_(std::move(route)), max_channels_(max_channels) {}

  // The channel with the fewest borrowers; a new one if all have some and there may be more.
  Channel Borrow();

  // Forgets every channel, so that the next call connects afresh with no back-off of gRPC's own.
  void Reset();

 private:
  const Route route_;
  const int max_channels_;
  absl::Mutex mutex_;
  std::vector<Channel> channels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_CHANNELS_H_
