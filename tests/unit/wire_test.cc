// Chunks: how they are framed, and how their coverage is tracked.

#include <numeric>
#include <random>

#include "absl/strings/escaping.h"
#include "proto/coverage.h"
#include "proto/frame.h"
#include "proto/text.h"
#include "riffle/v1/service.pb.h"
#include "tests/support/checks.h"
#include "tests/support/properties.h"

namespace riffle::test {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

grpc::ByteBuffer InSlicesOf(const std::string& bytes, size_t size) {
  std::vector<grpc::Slice> slices;
  for (size_t at = 0; at < bytes.size(); at += size) slices.emplace_back(bytes.substr(at, size));
  return {slices.data(), slices.size()};
}

std::string DataOf(const ChunkView& chunk) {
  std::string data;
  for (const ByteSpan piece : chunk.pieces)
    data.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  return data;
}

TEST(Frame, AChunkIsOrdinaryProtobufAndIsNotCopied) {
  const auto data = std::make_shared<std::string>(1000, 'x');
  {
    grpc::ByteBuffer frame =
        EncodeChunk(3, uint64_t{1} << 40, {std::as_bytes(std::span(*data)), data});
    v1::JoinRequest parsed;
    ASSERT_TRUE(DecodeMessage(frame, parsed).ok());
    EXPECT_EQ(parsed.chunk().tensor(), 3);
    EXPECT_EQ(parsed.chunk().offset(), uint64_t{1} << 40);
    EXPECT_EQ(parsed.chunk().data(), *data);
    const ChunkView chunk = Must(DecodeFrame(frame, parsed)).value_or(ChunkView());
    ASSERT_EQ(chunk.pieces.size(), 1);
    EXPECT_EQ(static_cast<const void*>(chunk.pieces.front().data()), data->data());
  }
  EXPECT_EQ(data.use_count(), 1);
}

TEST(Frame, RandomChunksDecodeHoweverTheyAreSlicedOrOrdered) {
  ForAll([] {
    v1::RunStreamRequest header;
    header.mutable_chunk()->set_tensor(AnyMagnitude(UINT32_MAX));
    header.mutable_chunk()->set_offset(AnyMagnitude(int64_t{1} << 60));
    v1::RunStreamRequest body;
    body.mutable_chunk()->set_data(*rc::gen::arbitrary<std::string>());
    // Protobuf merges concatenated messages.
    std::string bytes = body.SerializeAsString() + header.SerializeAsString();
    v1::RunStreamRequest other;
    if (Coin() && other.ParseFromString(bytes)) bytes = other.SerializeAsString();
    grpc::ByteBuffer frame = InSlicesOf(bytes, Between(1, 40));
    const std::optional<ChunkView> chunk = Must(DecodeFrame(frame, other));
    if (!chunk) RC_FAIL("it was not taken for a chunk");
    RC_ASSERT(chunk->tensor == header.chunk().tensor());
    RC_ASSERT(chunk->offset == header.chunk().offset());
    RC_ASSERT(DataOf(*chunk) == body.chunk().data());
  });
}

TEST(Frame, ACutOffChunkIsRefused) {
  v1::RunStreamRequest message;
  message.mutable_chunk()->set_data("abcdefgh");
  const std::string bytes = message.SerializeAsString();
  for (size_t size = 1; size < bytes.size(); ++size) {
    grpc::ByteBuffer frame = InSlicesOf(bytes.substr(0, size), 3);
    EXPECT_TRUE(IsInvalid(DecodeFrame(frame, message), "not a valid"));
  }
}

TEST(Coverage, RandomRunsAgreeWithABitmap) {
  ForAll([] {
    std::vector<bool> arrived(Between(0, 30));
    Coverage coverage(std::ssize(arrived));
    for (int attempt = 0; attempt < 60; ++attempt) {
      const int64_t offset = Between(0, std::ssize(arrived));
      const int64_t size = Between(0, 3);
      const auto first = arrived.begin() + offset;
      const bool fresh =
          offset + size <= std::ssize(arrived) && std::count(first, first + size, true) == 0;
      RC_ASSERT(coverage.Add(offset, size).ok() == fresh);
      if (fresh) std::fill_n(first, size, true);
      RC_ASSERT(coverage.CheckComplete().ok() ==
                (std::count(arrived.begin(), arrived.end(), false) == 0));
    }
  });
}

TEST(Coverage, NamesWhatIsWrong) {
  Coverage coverage(100'000);
  EXPECT_TRUE(Fails(coverage.Add(UINT64_MAX, 2), kInvalid, "out of range"));
  for (int offset = 0; offset < 2 * 4096; offset += 2) ASSERT_TRUE(coverage.Add(offset, 1).ok());
  EXPECT_TRUE(Fails(coverage.Add(9000, 1), kInvalid, "separate runs"));
  EXPECT_TRUE(Fails(coverage.CheckComplete(), kInvalid, "bytes 1 to 2 of 100000 are missing"));
}

TEST(Text, OtherPeoplesTextCannotCommandATerminal) {
  EXPECT_EQ(Quote("a\033[2J\n\u009b\u00e9"), "\"a\\x1b[2J\\x0a\\xc2\\x9b\u00e9\"");
  EXPECT_EQ(Escape("\u00a0\u20ac\U0010ffff"), "\u00a0\u20ac\U0010ffff");
  // Latin-1, a control after a stray byte, an overlong form, a surrogate, and too high a code.
  for (const char* bytes : {"\xe9", "\xff\x9b", "\xe0\x80\x9b", "\xed\xa0\x80", "\xf4\x90\x80\x80"})
    EXPECT_EQ(Escape(bytes), absl::CHexEscape(bytes));
  EXPECT_EQ(Escape(Quote("\t")), Quote("\t"));
}

}  // namespace
}  // namespace riffle::test
