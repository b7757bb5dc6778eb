#include "client/channels.h"

#include <algorithm>

namespace riffle::internal {

Channel ChannelPool::Borrow() {
  const absl::MutexLock lock(&mutex_);
  auto idlest = std::ranges::min_element(channels_, {}, &Channel::use_count);
  if (channels_.empty() || (idlest->use_count() > 1 && std::ssize(channels_) < max_channels_)) {
    idlest = channels_.insert(channels_.end(), std::make_shared<Link>(route_.Open()));
  }
  return *idlest;
}

void ChannelPool::Reset() {
  std::vector<Channel> forgotten;
  const absl::MutexLock lock(&mutex_);
  forgotten.swap(channels_);
}

}  // namespace riffle::internal
