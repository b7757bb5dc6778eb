// gRPC's life in this process.

#ifndef RIFFLE_CLIENT_PROCESS_H_
#define RIFFLE_CLIENT_PROCESS_H_

#include "absl/status/status.h"

namespace riffle::internal {

// Starts gRPC if this is the process's first call. Fails in a child that was forked after that,
// where gRPC would hang.
absl::Status StartGrpc();

// In such a child, locks may be held for ever and sockets are the parent's: touch nothing.
bool ForkedAfterGrpc();

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PROCESS_H_
