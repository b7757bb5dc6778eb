#include "client/formats/text_ranks.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "client/formats/parallel.h"
#include "proto/bytes.h"
#include "proto/elements.h"
#include "proto/host_memory.h"
#include "proto/status.h"

namespace riffle::formats {
namespace {

// A text, and seven of its bytes above how many of those it has, or 8 if it goes on.
struct Entry {
  uint64_t key;
  uint32_t chunk;
  uint32_t number;
};

constexpr size_t kKeyBytes = 7;

uint64_t KeyAt(std::string_view text, size_t depth) {
  const size_t left = text.size() - depth;
  uint64_t bytes = 0;
  std::memcpy(&bytes, text.data() + depth, std::min(left, kKeyBytes));
  return __builtin_bswap64(bytes) | std::min(left, kKeyBytes + 1);
}

// Sorts by keys, and then each run of ties by its next bytes. It leaves a key of 1 where the text
// is not that of the entry before, and 0 where it is.
void SortTexts(std::span<const TextChunk> chunks, std::span<Entry> all) {
  std::vector<std::pair<std::span<Entry>, size_t>> runs = {{all, 0}};
  while (!runs.empty()) {
    const auto [run, depth] = runs.back();
    runs.pop_back();
    for (Entry& entry : run) entry.key = KeyAt(chunks[entry.chunk][entry.number], depth);
    std::ranges::sort(run, {}, &Entry::key);
    for (size_t begin = 0, end = 0; begin < run.size(); begin = end) {
      const uint64_t key = run[begin].key;
      for (; end < run.size() && run[end].key == key; ++end) run[end].key = end == begin ? 1 : 0;
      if (end - begin > 1 && (key & 0xff) > kKeyBytes)
        runs.emplace_back(run.subspan(begin, end - begin), depth + kKeyBytes);
    }
  }
}

// Deals the texts into parts between sampled splitters, for threads to sort apart.
std::vector<std::vector<Entry>> Deal(std::span<const TextChunk> chunks, int64_t total) {
  constexpr int64_t kEntriesAPart = 1 << 16;
  std::vector<std::string_view> splitters;
  for (int64_t next = kEntriesAPart; const TextChunk& chunk : chunks) {
    for (; next < chunk.distinct(); next += std::max(kEntriesAPart, total / 64))
      splitters.push_back(chunk[next]);
    next -= chunk.distinct();
  }
  std::ranges::sort(splitters);
  std::vector<std::vector<uint8_t>> homes(chunks.size());
  RunTasks(std::ssize(chunks), [&](int64_t c) {
    homes[c].resize(chunks[c].distinct());
    for (uint32_t i = 0; i < chunks[c].distinct(); ++i)
      homes[c][i] = std::ranges::lower_bound(splitters, chunks[c][i]) - splitters.begin();
  });
  std::vector<std::vector<Entry>> parts(splitters.size() + 1);
  for (uint32_t c = 0; c < chunks.size(); ++c) {
    for (uint32_t i = 0; i < homes[c].size(); ++i) parts[homes[c][i]].push_back({0, c, i});
  }
  return parts;
}

}  // namespace

uint32_t TextChunk::Add(std::string_view text) {
  const auto [place, is_new] =
      numbers_.try_emplace(absl::string_view(text.data(), text.size()), distinct());
  if (is_new) {
    bytes_ += text;
    ends_.push_back(bytes_.size());
  }
  return rows_.emplace_back(place->second);
}

absl::StatusOr<Tensor> RankTexts(std::span<const TextChunk> chunks) {
  std::vector<int64_t> row_starts = {0};
  std::vector<int64_t> text_starts = {0};
  for (const TextChunk& chunk : chunks) {
    row_starts.push_back(row_starts.back() + std::ssize(chunk.rows()));
    text_starts.push_back(text_starts.back() + chunk.distinct());
  }
  if (text_starts.back() > UINT32_MAX)
    return Invalid("a column has too many different texts; the limit is 2^32");
  std::vector<std::vector<Entry>> parts = Deal(chunks, text_starts.back());
  RunTasks(std::ssize(parts), [&](int64_t i) { SortTexts(chunks, parts[i]); });
  std::vector<uint32_t> ranks(text_starts.back());
  uint32_t count = 0;
  for (std::vector<Entry>& part : parts) {
    for (const Entry& entry : std::exchange(part, std::vector<Entry>()))
      ranks[text_starts[entry.chunk] + entry.number] = (count += entry.key) - 1;
  }

  const TensorType type{count <= 1 << 8    ? Dtype::kUint8
                        : count <= 1 << 16 ? Dtype::kUint16
                                           : Dtype::kUint32,
                        {row_starts.back()}};
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(type.bytes()));
  RunTasks(std::ssize(chunks),
           [&, writer = ElementWriter{memory.get(), WidthOf(type.dtype)}](int64_t c) {
             for (int64_t row = row_starts[c]; const uint32_t number : chunks[c].rows())
               writer.Set(row++, ranks[text_starts[c] + number]);
           });
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

}  // namespace riffle::formats
