#include "client/process.h"

#include <grpc/grpc.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

#include "proto/transport.h"

namespace riffle::internal {
namespace {

std::atomic<pid_t> grpc_process = 0;

}  // namespace

bool ForkedAfterGrpc() { return grpc_process != 0 && grpc_process != getpid(); }

absl::Status StartGrpc() {
  if (ForkedAfterGrpc()) {
    return absl::FailedPreconditionError(
        "this process was forked after its parent had called Riffle, and gRPC does not survive "
        "that; start workers with the \"spawn\" method, or fork before the first call");
  }
  static std::once_flag started;
  std::call_once(started, [] {
    grpc_process = getpid();
    PrepareProcessForGrpc();
    grpc_init();  // Never undone: gRPC's shutdown is slow, and may hang while the process exits.
  });
  return absl::OkStatus();
}

}  // namespace riffle::internal
