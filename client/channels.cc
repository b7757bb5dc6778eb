#include "client/channels.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>

#include "proto/transport.h"

namespace riffle::internal {
namespace {

Channel NewChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  // Or channels to one address would share a connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Even loopback calls would obey $http_proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC's own retries stop at 256 KiB, and hold on to every message until then.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Despite its name, the time allowed for a connection's handshake.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kKeepaliveMs);
  arguments.SetMaxReceiveMessageSize(-1);  // A list of tensors can be long.
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

Channel ChannelPool::Borrow() {
  const absl::MutexLock lock(&mutex_);
  auto idlest = std::ranges::min_element(channels_, {}, &std::shared_ptr<Channel>::use_count);
  if (channels_.empty() || (idlest->use_count() > 1 && std::ssize(channels_) < max_channels_)) {
    idlest = channels_.insert(channels_.end(), std::make_shared<Channel>(NewChannel(address_)));
  }
  return {*idlest, (*idlest)->get()};
}

void ChannelPool::Reset() {
  std::vector<std::shared_ptr<Channel>> forgotten;
  const absl::MutexLock lock(&mutex_);
  forgotten.swap(channels_);
}

}  // namespace riffle::internal
