// The socket over which a client hands shared memory to a server on the same host.
// `SharedChunk` in tensor.proto describes the exchange.

#ifndef RIFFLE_PROTO_SEGMENT_SOCKET_H_
#define RIFFLE_PROTO_SEGMENT_SOCKET_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/address.h"
#include "proto/posix.h"

namespace riffle {

inline constexpr char kSegmentAccepted = '+';
inline constexpr char kSegmentRefused = '-';

inline std::string SegmentSocketPath(const std::string& socket_path) {
  return socket_path + ".shm";
}

// A non-blocking connection to the segment socket that goes with a server's Unix socket.
absl::StatusOr<FileDescriptor> ConnectToSegmentSocket(const std::string& socket_path);

absl::Status SendDescriptor(int socket, int fd);

// Invalid if the peer sent no descriptor, or hung up.
FileDescriptor ReceiveDescriptor(int socket);

}  // namespace riffle

#endif  // RIFFLE_PROTO_SEGMENT_SOCKET_H_
