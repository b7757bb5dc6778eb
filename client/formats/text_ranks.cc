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
void SortTexts(std::span<const TextChunk> chunks, std::span<Entry> all, size_t shared_bytes) {
  constexpr size_t kAhead = 8;
  const auto text_of = [&](const Entry& entry) { return chunks[entry.chunk][entry.number]; };
  std::vector<std::pair<std::span<Entry>, size_t>> runs = {{all, shared_bytes}};
  while (!runs.empty()) {
    const auto [run, depth] = runs.back();
    runs.pop_back();
    for (size_t i = 0; i < run.size(); ++i) {
      if (i + kAhead < run.size()) __builtin_prefetch(text_of(run[i + kAhead]).data() + depth);
      run[i].key = KeyAt(text_of(run[i]), depth);
    }
    std::ranges::sort(run, {}, &Entry::key);
    for (size_t begin = 0, end = 0; begin < run.size(); begin = end) {
      const uint64_t key = run[begin].key;
      for (; end < run.size() && run[end].key == key; ++end) run[end].key = end == begin ? 1 : 0;
      if (end - begin > 1 && (key & 0xff) > kKeyBytes)
        runs.emplace_back(run.subspan(begin, end - begin), depth + kKeyBytes);
    }
  }
}

// Ranks texts in parts between sampled splitters, which threads sort apart.
class Ranker {
 public:
  Ranker(std::span<const TextChunk> chunks, int64_t texts)
      : chunks_(chunks), parts_(chunks.size()), ranks_(chunks.size()) {
    constexpr int64_t kLeastPart = 1 << 16;
    for (int64_t next = kLeastPart; const TextChunk& chunk : chunks) {
      for (; next < chunk.texts(); next += std::max(kLeastPart, texts / 64))
        splitters_.push_back(chunk[next]);
      next -= chunk.texts();
    }
    std::ranges::sort(splitters_);
    RunTasks(std::ssize(chunks), [&](int64_t c) { Deal(c); });
    starts_.resize(splitters_.size() + 2);
    RunTasks(std::ssize(splitters_) + 1, [&](int64_t part) { starts_[part + 1] = RankPart(part); });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  uint32_t distinct() const { return starts_.back(); }
  uint32_t RankOf(size_t chunk, uint32_t number) const {
    return starts_[parts_[chunk][number]] + ranks_[chunk][number];
  }

 private:
  void Deal(size_t c) {
    ranks_[c].resize(chunks_[c].texts());
    parts_[c].resize(chunks_[c].texts());
    for (uint32_t i = 0; i < parts_[c].size(); ++i) {
      parts_[c][i] = static_cast<char>(std::ranges::lower_bound(splitters_, chunks_[c][i]) -
                                       splitters_.begin());
    }
  }

  // Whatever lies between two texts starts as they both do.
  size_t SharedBytes(size_t part) const {
    if (part == 0 || part == splitters_.size()) return 0;
    return std::ranges::mismatch(splitters_[part], splitters_[part - 1]).in1 -
           splitters_[part].begin();
  }

  // Returns how many of its texts differ.
  uint32_t RankPart(size_t part) {
    std::vector<Entry> entries;
    for (uint32_t c = 0; c < chunks_.size(); ++c) {
      for (size_t i = 0; (i = parts_[c].find(static_cast<char>(part), i)) != std::string::npos; ++i)
        entries.push_back({0, c, static_cast<uint32_t>(i)});
    }
    SortTexts(chunks_, entries, SharedBytes(part));
    uint32_t count = 0;
    for (const Entry& entry : entries) ranks_[entry.chunk][entry.number] = (count += entry.key) - 1;
    return count;
  }

  std::span<const TextChunk> chunks_;
  std::vector<std::string_view> splitters_;
  // For each chunk's texts: their parts, and their ranks within those.
  std::vector<std::string> parts_;
  std::vector<std::vector<uint32_t>> ranks_;
  std::vector<uint32_t> starts_;
};

}  // namespace

uint32_t TextChunk::Add(std::string_view text) {
  constexpr size_t kTrialRows = 1 << 12;
  uint32_t number = texts();
  if (const size_t row = rows_++;
      row == looked_up_.size() && (row != kTrialRows || number < kTrialRows - kTrialRows / 64)) {
    number =
        numbers_.try_emplace(absl::string_view(text.data(), text.size()), number).first->second;
    looked_up_.push_back(number);
  }
  if (number == texts()) {
    bytes_ += text;
    ends_.push_back(bytes_.size());
  }
  return number;
}

void TextChunk::Seal() {
  numbers_ = decltype(numbers_)();
  looked_up_.shrink_to_fit();
  bytes_.shrink_to_fit();
  ends_.shrink_to_fit();
}

absl::StatusOr<Tensor> RankTexts(std::span<const TextChunk> chunks) {
  std::vector<int64_t> row_starts = {0};
  int64_t texts = 0;
  for (const TextChunk& chunk : chunks) {
    row_starts.push_back(row_starts.back() + static_cast<int64_t>(chunk.rows()));
    texts += chunk.texts();
  }
  if (texts > UINT32_MAX)
    return Invalid("a column has too many different texts; the limit is 2^32");
  const Ranker ranker(chunks, texts);
  const uint32_t count = ranker.distinct();
  const TensorType type{count <= 1 << 8    ? Dtype::kUint8
                        : count <= 1 << 16 ? Dtype::kUint16
                                           : Dtype::kUint32,
                        {row_starts.back()}};
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(type.bytes()));
  RunTasks(std::ssize(chunks),
           [&, writer = ElementWriter{memory.get(), WidthOf(type.dtype)}](int64_t c) {
             for (size_t row = 0; row < chunks[c].rows(); ++row)
               writer.Set(row_starts[c] + static_cast<int64_t>(row),
                          ranker.RankOf(c, chunks[c].NumberAt(row)));
           });
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

}  // namespace riffle::formats
