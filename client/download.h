// A call's returned outputs on their way down: copied once from the network into their final
// memory or, on the same host, written there by the server.

#ifndef RIFFLE_CLIENT_DOWNLOAD_H_
#define RIFFLE_CLIENT_DOWNLOAD_H_

#include <atomic>
#include <vector>

#include "client/lanes.h"
#include "proto/coverage.h"
#include "proto/frame.h"
#include "riffle/tensor.h"

namespace riffle::internal {

class Download final : public Transfer {
 public:
  explicit Download(Connection& connection) : connection_(connection) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() override;

  // Finds memory for every output that is not resident. Those that the server should write
  // directly are added to `deliver`.
  absl::Status Prepare(const v1::Result& result, v1::Deliver& deliver, Patience& patience);

  int lanes() const override { return LanesFor(connection_, chunked_bytes_); }
  Progress progress() const override { return {true, received_bytes_, chunked_bytes_}; }

  absl::Status Carry(Rpc& stream, int lane) override;
  bool exhausted() const override { return received_bytes_ >= chunked_bytes_; }

  // After the call has ended well: a tensor for each output, empty for the resident ones.
  absl::StatusOr<std::vector<Tensor>> Finish();

 private:
  struct Target {
    Tensor tensor;
    std::byte* data = nullptr;
    Coverage received{0};
  };

  absl::Status Accept(const ChunkView& chunk);

  Connection& connection_;
  absl::Mutex mutex_;  // Guards each target's coverage.
  std::vector<Target> targets_;
  std::vector<std::shared_ptr<Segment>> being_written_;
  int64_t chunked_bytes_ = 0;
  std::atomic<int64_t> received_bytes_ = 0;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_DOWNLOAD_H_
