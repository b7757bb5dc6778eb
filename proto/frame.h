// Stream messages as gRPC's own buffers, so that a chunk's sender copies nothing and its receiver
// copies once. On the wire they are ordinary protobuf: every stream message has `Chunk chunk = 2`.

#ifndef RIFFLE_PROTO_FRAME_H_
#define RIFFLE_PROTO_FRAME_H_

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/bytes.h"

namespace riffle {

// A received chunk, whose data still lies where the network put it.
struct ChunkView {
  uint32_t tensor = 0;
  uint64_t offset = 0;
  int64_t size = 0;
  std::vector<ByteSpan> pieces;
  std::vector<grpc::Slice> slices;  // Owns the pieces.
};

grpc::ByteBuffer EncodeMessage(const google::protobuf::Message& message);

// The frame refers to `data`, and holds its owner for as long as gRPC holds the frame.
grpc::ByteBuffer EncodeChunk(uint32_t tensor, uint64_t offset, OwnedBytes data);

// The frame's chunk or, if it is any other message, nothing; that is parsed into `message`.
absl::StatusOr<std::optional<ChunkView>> DecodeFrame(grpc::ByteBuffer& frame,
                                                     google::protobuf::Message& message);

absl::Status DecodeMessage(grpc::ByteBuffer& frame, google::protobuf::Message& message);

}  // namespace riffle

#endif  // RIFFLE_PROTO_FRAME_H_
