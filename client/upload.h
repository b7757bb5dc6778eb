// A call's inputs on their way up.
//
// Over a network, chunks point into the caller's memory. On the same host, an array that already
// lies in shared memory is only named; any other is copied through a small shared ring, in which
// each lane fills one slot while the server empties another. A few megabytes take less time to copy
// than to hand over in pieces, so they are staged whole, and go with `compute`.

#ifndef RIFFLE_CLIENT_UPLOAD_H_
#define RIFFLE_CLIENT_UPLOAD_H_

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "absl/synchronization/notification.h"
#include "client/lanes.h"
#include "riffle/tensor.h"

namespace riffle::internal {

class Upload final : public Transfer {
 public:
  Upload(Connection& connection, std::span<const Tensor> inputs, Patience& patience);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  // Waits until gRPC has let go of any borrowed input.
  ~Upload() override;

  int lanes() const override { return lanes_; }
  Progress progress() const override { return {false, sent_bytes_, total_bytes_}; }

  absl::Status Carry(Rpc& stream, int lane) override;
  bool exhausted() const override { return next_piece_ >= pieces_.size(); }

  // Copies and names the inputs that are not carried.
  void Stage(v1::Compute& compute);
  // The server has read them.
  void Finish() { is_lent_ = false; }

 private:
  struct Source {
    std::shared_ptr<const void> owner;
    std::optional<Attached> in_place;
  };
  struct Piece {
    uint32_t tensor;
    int64_t offset;
    ByteSpan bytes;
  };

  // Copies the piece to the ring at `ring_offset`, unless it is in place.
  v1::SharedChunk Share(const Piece& piece, int64_t ring_offset) const;

  absl::Notification loan_returned_;
  std::shared_ptr<const void> loan_;  // Stands in for the owner of borrowed inputs.
  std::vector<Source> sources_;
  std::optional<Attached> ring_;
  int64_t slot_bytes_ = 0;
  int lanes_ = 1;
  std::vector<Piece> pieces_;
  std::vector<Piece> staged_;
  bool is_lent_ = false;  // Whether the server may yet read what is staged.
  std::atomic<size_t> next_piece_ = 0;
  int64_t total_bytes_ = 0;
  std::atomic<int64_t> sent_bytes_ = 0;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_UPLOAD_H_
