// What both ends of a connection agree on.

#ifndef RIFFLE_PROTO_TRANSPORT_H_
#define RIFFLE_PROTO_TRANSPORT_H_

#include <grpc/grpc.h>

#include <array>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "proto/bytes.h"

namespace riffle {

inline constexpr char kDefaultAddress[] = "127.0.0.1:7433";

inline constexpr int kKeepaliveMs = 10'000;

// Call once, before gRPC starts.
inline void PrepareProcessForGrpc() {
  // Distributions build Abseil with this debugging aid on. It takes one global lock at every mutex
  // operation, gRPC's included, which caps a process at some 30,000 calls a second.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC allocates and frees a buffer for every read. glibc keeps such pages once it has seen a
  // large block freed, up to this size, as it soon has in any program that handles arrays.
  void* volatile block = ::operator new(31 * kMiB);
  ::operator delete(block);
}

inline constexpr auto kChannelSettings = std::to_array<std::pair<const char*, int>>({
    // A deadline does not end a write to a frozen peer; a missed keepalive does.
    {GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    // A chunk travels as one frame, and is read in a few system calls.
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 * kMiB},
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, kMiB},
    {GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 4 * kMiB},
    // Decompression is unbounded, so only "identity" is enabled.
    {GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1},
    // Neither is used, and both cost time in every call.
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    {GRPC_ARG_ENABLE_CENSUS, 0},
});

}  // namespace riffle

#endif  // RIFFLE_PROTO_TRANSPORT_H_
