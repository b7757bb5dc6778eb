#include "client/download.h"

#include "proto/convert.h"
#include "proto/status.h"

namespace riffle::internal {

// After a failure the server may still be writing to them.
Download::~Download() {
  for (const auto& segment : being_written_) segment->Retire();
}

absl::Status Download::Prepare(const v1::Result& result, v1::Deliver& deliver, Patience& patience) {
  for (const v1::Tensor& output : result.outputs()) {
    Target& target = targets_.emplace_back();
    if (output.has_resident()) continue;
    ASSIGN_OR_RETURN(TensorType type, TypeOf(output));
    const int64_t bytes = type.bytes();
    std::optional<Attached> shared;
    if (bytes > connection_.options().inline_bytes)
      shared = connection_.memory().NewResult(bytes, patience);
    std::shared_ptr<std::byte> memory;
    if (shared) {
      memory = {shared->segment, shared->segment->data()};
      being_written_.push_back(shared->segment);
      v1::SharedChunk& whole = *deliver.add_outputs();
      whole.set_tensor(targets_.size() - 1);
      whole.set_segment(shared->id);
      whole.set_size(bytes);
    } else {
      ASSIGN_OR_RETURN(memory, connection_.memory().AllocatePrivate(bytes));
      target.received = Coverage(bytes);
      chunked_bytes_ += bytes;
    }
    target.data = memory.get();
    target.tensor = Tensor(std::move(type), ByteSpan(target.data, bytes), std::move(memory));
  }
  return absl::OkStatus();
}

absl::Status Download::Carry(Rpc& stream, int /*lane*/) {
  v1::RunStreamResponse other;  // JoinResponse numbers its fields alike.
  for (;;) {
    ASSIGN_OR_RETURN(std::optional<grpc::ByteBuffer> frame, stream.Read());
    if (!frame) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::optional<ChunkView> chunk, DecodeFrame(*frame, other));
    if (!chunk) return Unexpected("it sent something other than a chunk");
    RETURN_IF_ERROR(Accept(*chunk));
  }
}

absl::Status Download::Accept(const ChunkView& chunk) {
  if (chunk.tensor >= targets_.size()) return Unexpected("it sent a chunk of no output");
  Target& target = targets_[chunk.tensor];
  {
    const absl::MutexLock lock(&mutex_);
    const absl::Status added = target.received.Add(chunk.offset, chunk.size);
    if (!added.ok()) return Unexpected(Text(added.message()));
  }
  CopyPieces(chunk.pieces, target.data + chunk.offset);
  received_bytes_ += chunk.size;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> Download::Finish() {
  being_written_.clear();
  std::vector<Tensor> tensors;
  for (Target& target : targets_) {
    // A connection can break after the server has given it a chunk, but before it has joined.
    if (const absl::Status complete = target.received.CheckComplete(); !complete.ok()) {
      return Error(absl::StatusCode::kUnavailable, "output ", tensors.size(), ": ",
                   complete.message());
    }
    tensors.push_back(std::move(target.tensor));
  }
  return tensors;
}

}  // namespace riffle::internal
