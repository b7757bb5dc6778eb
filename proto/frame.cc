#include "proto/frame.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <array>
#include <utility>

#include "proto/status.h"

namespace riffle {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// A tag is a field's number times 8, plus 0 for a varint or 2 for a length and that many bytes.
constexpr uint32_t kChunkTag = 2 * 8 + 2;
constexpr uint32_t kTensorTag = 1 * 8;
constexpr uint32_t kOffsetTag = 2 * 8;
constexpr uint32_t kDataTag = 3 * 8 + 2;

constexpr size_t kMaxHeaderBytes = 48;

uint8_t* WriteField(uint32_t tag, uint64_t value, uint8_t* to) {
  return CodedOutputStream::WriteVarint64ToArray(value,
                                                 CodedOutputStream::WriteTagToArray(tag, to));
}

// Finds where the data starts in a frame that is one chunk with its data last, as every protobuf
// library writes it.
std::optional<int64_t> ReadChunkHeader(grpc::ByteBuffer& frame, ChunkView& chunk) {
  const auto frame_bytes = static_cast<int64_t>(frame.Length());
  grpc::ProtoBufferReader reader(&frame);
  CodedInputStream in(&reader);
  const auto runs_to_the_end = [&] {
    uint32_t length = 0;
    return in.ReadVarint32(&length) && int64_t{length} + in.CurrentPosition() == frame_bytes;
  };
  if (in.ReadTag() != kChunkTag || !runs_to_the_end()) return std::nullopt;
  while (in.CurrentPosition() < frame_bytes) {
    const uint32_t tag = in.ReadTag();
    if (tag == kDataTag && runs_to_the_end()) break;
    const bool known = (tag == kTensorTag && in.ReadVarint32(&chunk.tensor)) ||
                       (tag == kOffsetTag && in.ReadVarint64(&chunk.offset));
    if (!known) return std::nullopt;
  }
  return in.CurrentPosition();
}

std::optional<ChunkView> ViewChunk(grpc::ByteBuffer& frame) {
  ChunkView chunk;
  const std::optional<int64_t> header_bytes = ReadChunkHeader(frame, chunk);
  if (!header_bytes || !frame.Dump(&chunk.slices).ok()) return std::nullopt;
  size_t to_skip = *header_bytes;
  for (const grpc::Slice& slice : chunk.slices) {
    const size_t skipped = std::min(to_skip, slice.size());
    to_skip -= skipped;
    const ByteSpan piece = std::as_bytes(std::span(slice.begin(), slice.size())).subspan(skipped);
    if (!piece.empty()) chunk.pieces.push_back(piece);
    chunk.size += std::ssize(piece);
  }
  return chunk;
}

}  // namespace

grpc::ByteBuffer EncodeMessage(const google::protobuf::Message& message) {
  const grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

grpc::ByteBuffer EncodeChunk(uint32_t tensor, uint64_t offset, OwnedBytes data) {
  std::array<uint8_t, kMaxHeaderBytes> fields{};
  uint8_t* end = WriteField(kTensorTag, tensor, fields.data());
  end = WriteField(kOffsetTag, offset, end);
  end = WriteField(kDataTag, data.bytes.size(), end);

  std::array<uint8_t, kMaxHeaderBytes> header{};
  uint8_t* header_end =
      WriteField(kChunkTag, end - fields.data() + data.bytes.size(), header.data());
  header_end = std::copy(fields.data(), end, header_end);

  using Owner = std::shared_ptr<const void>;
  const std::array slices = {
      grpc::Slice(header.data(), header_end - header.data()),
      grpc::Slice(
          const_cast<std::byte*>(data.bytes.data()), data.bytes.size(),
          [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(std::move(data.owner))),
  };
  return {slices.data(), slices.size()};
}

absl::Status DecodeMessage(grpc::ByteBuffer& frame, google::protobuf::Message& message) {
  grpc::ProtoBufferReader reader(&frame);
  if (reader.status().ok() && message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return Invalid("a message is not a valid ", message.GetTypeName());
}

absl::StatusOr<std::optional<ChunkView>> DecodeFrame(grpc::ByteBuffer& frame,
                                                     google::protobuf::Message& message) {
  if (std::optional<ChunkView> chunk = ViewChunk(frame)) return chunk;
  RETURN_IF_ERROR(DecodeMessage(frame, message));
  // Protobuf allows fields in any order, repeated or unknown. Its own encoding has none of that.
  const auto* field = message.GetDescriptor()->FindFieldByNumber(kChunkTag / 8);
  if (!message.GetReflection()->HasField(message, field)) return std::nullopt;
  message.DiscardUnknownFields();
  grpc::ByteBuffer canonical = EncodeMessage(message);
  return ViewChunk(canonical);
}

}  // namespace riffle
