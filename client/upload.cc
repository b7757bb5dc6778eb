#include "client/upload.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "proto/frame.h"
#include "proto/status.h"

namespace riffle::internal {
namespace {

constexpr int kSlotsALane = 2;
// Inputs that would take no more lanes than this are staged.
constexpr int kStagedLanes = 4;
constexpr int64_t kMinSlotBytes = 256 * kKiB;
constexpr int64_t kMaxSlotBytes = 2 * kMiB;
// Long enough that the gaps between copies do not show, and short enough to report progress.
constexpr int64_t kInPlacePieceBytes = 256 * kMiB;

absl::Status AwaitCopied(Rpc& stream) {
  // JoinResponse numbers its fields alike.
  v1::RunStreamResponse response;
  RETURN_IF_ERROR(stream.Receive(response));
  return response.has_copied() ? absl::OkStatus() : Unexpected("it did not answer a shared chunk");
}

}  // namespace

Upload::Upload(Connection& connection, std::span<const Tensor> inputs, Patience& patience)
    : loan_(&loan_returned_, [](absl::Notification* returned) { returned->Notify(); }) {
  int64_t bytes_to_move = 0;
  for (const Tensor& input : inputs) {
    sources_.push_back({input.owner() != nullptr ? input.owner() : loan_,
                        connection.memory().Holding(input.bytes(), patience)});
    total_bytes_ += std::ssize(input.bytes());
    if (!sources_.back().in_place) bytes_to_move += std::ssize(input.bytes());
  }
  const ConnectOptions& options = connection.options();
  const bool stages = bytes_to_move <= kStagedLanes * options.bytes_per_connection;
  lanes_ = LanesFor(connection, bytes_to_move);
  // A ring's lane keeps two cores busy.
  if (connection.memory().shares() && !options.max_connections)
    lanes_ = std::clamp(UsableCores() / 2, 1, lanes_);
  if (bytes_to_move > 0) {
    const int slots = lanes_ * kSlotsALane;
    slot_bytes_ = std::clamp<int64_t>(std::bit_ceil<uint64_t>(bytes_to_move / slots / 2),
                                      kMinSlotBytes, kMaxSlotBytes);
    ring_ = connection.memory().NewRing(stages ? bytes_to_move : slots * slot_bytes_, patience);
  }
  for (uint32_t tensor = 0; tensor < inputs.size(); ++tensor) {
    const ByteSpan bytes = inputs[tensor].bytes();
    if (ring_ && stages && !sources_[tensor].in_place && !bytes.empty()) {
      staged_.push_back({tensor, 0, bytes});
      continue;
    }
    const int64_t copied_step = ring_ ? slot_bytes_ : kChunkBytes;
    const int64_t step = sources_[tensor].in_place ? kInPlacePieceBytes : copied_step;
    for (int64_t offset = 0; offset < std::ssize(bytes); offset += step) {
      pieces_.push_back(
          {tensor, offset, bytes.subspan(offset, std::min(step, std::ssize(bytes) - offset))});
    }
  }
}

Upload::~Upload() {
  // Or a call that has failed here could go on to keep another call's bytes.
  if (is_lent_) ring_->segment->Retire();
  sources_.clear();
  loan_.reset();
  loan_returned_.WaitForNotification();
}

absl::Status Upload::Carry(Rpc& stream, int lane) {
  int unanswered = 0;
  int shared = 0;
  for (size_t next = next_piece_++; next < pieces_.size(); next = next_piece_++) {
    const Piece& piece = pieces_[next];
    const Source& source = sources_[piece.tensor];
    if (source.in_place || ring_) {
      for (; unanswered >= kSlotsALane; --unanswered) RETURN_IF_ERROR(AwaitCopied(stream));
      const int slot = lane * kSlotsALane + shared++ % kSlotsALane;
      v1::RunStreamRequest request;  // JoinRequest numbers its fields alike.
      *request.mutable_shared_chunk() = Share(piece, slot * slot_bytes_);
      RETURN_IF_ERROR(stream.Send(request));
      ++unanswered;
    } else {
      RETURN_IF_ERROR(
          stream.Write(EncodeChunk(piece.tensor, piece.offset, {piece.bytes, source.owner})));
    }
    sent_bytes_ += std::ssize(piece.bytes);
  }
  // Only then may `compute` follow: a call that fails before it can never use a slot that has been
  // refilled, or an array that the caller has changed since.
  for (; unanswered > 0; --unanswered) RETURN_IF_ERROR(AwaitCopied(stream));
  return absl::OkStatus();
}

void Upload::Stage(v1::Compute& compute) {
  for (int64_t offset = 0; const Piece& piece : staged_) {
    *compute.add_inputs() = Share(piece, offset);
    offset += std::ssize(piece.bytes);
    sent_bytes_ += std::ssize(piece.bytes);
    is_lent_ = true;
  }
}

v1::SharedChunk Upload::Share(const Piece& piece, int64_t ring_offset) const {
  const std::optional<Attached>& in_place = sources_[piece.tensor].in_place;
  const Attached& attached = in_place ? *in_place : *ring_;
  std::byte* const start = attached.segment->data();
  if (!in_place) std::memcpy(start + ring_offset, piece.bytes.data(), piece.bytes.size());

  v1::SharedChunk chunk;
  chunk.set_tensor(piece.tensor);
  chunk.set_offset(piece.offset);
  chunk.set_segment(attached.id);
  chunk.set_segment_offset(in_place ? piece.bytes.data() - start : ring_offset);
  chunk.set_size(piece.bytes.size());
  return chunk;
}

}  // namespace riffle::internal
