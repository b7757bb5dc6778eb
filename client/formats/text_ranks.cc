#include "client/formats/text_ranks.h"

#include <algorithm>
#include <bit>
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
constexpr size_t kAhead = 16;

uint64_t KeyAt(std::string_view text, size_t depth) {
  const size_t left = text.size() - depth;
  uint64_t bytes = 0;
  std::memcpy(&bytes, text.data() + depth, sizeof bytes);
  const uint64_t kept = ~(UINT64_MAX >> 8 * std::min(left, kKeyBytes));
  return (std::byteswap(bytes) & kept) | std::min(left, kKeyBytes + 1);
}

// A radix sort, from the highest bits that vary. `spare` is as long.
void SortByKey(std::span<Entry> run, std::span<Entry> spare) {
  constexpr size_t kFew = 24;
  constexpr int kMostBits = 12;
  if (run.size() <= kFew) {
    std::ranges::sort(run, {}, &Entry::key);
    return;
  }
  uint64_t varying = 0;
  for (const Entry& entry : run) varying |= entry.key ^ run[0].key;
  if (varying == 0) return;
  const int bits = std::min<int>(std::bit_width(run.size()), kMostBits);
  const int shift = std::max<int>(std::bit_width(varying), bits) - bits;
  std::vector<uint32_t> ends(size_t{1} << bits);
  const auto end_of = [&](const Entry& entry) -> uint32_t& {
    return ends[entry.key >> shift & (ends.size() - 1)];
  };
  for (const Entry& entry : run) ++end_of(entry);
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  for (const Entry& entry : run) spare[end_of(entry)++] = entry;
  std::ranges::copy(spare.first(run.size()), run.begin());
  for (uint32_t begin = 0; const uint32_t end : ends) {
    if (end - begin > 1) SortByKey(run.subspan(begin, end - begin), spare);
    begin = end;
  }
}

// Sorts by keys, and then each run of ties by its next bytes. It leaves a key of 1 where the text
// is not that of the entry before, and 0 where it is.
void SortTexts(std::span<const TextChunk> chunks, std::span<Entry> all, size_t shared_bytes) {
  const auto text_of = [&](const Entry& entry) { return chunks[entry.chunk][entry.number]; };
  std::vector<std::pair<std::span<Entry>, size_t>> runs = {{all, shared_bytes}};
  std::vector<Entry> spare(all.size());
  while (!runs.empty()) {
    const auto [run, depth] = runs.back();
    runs.pop_back();
    for (size_t i = 0; i < run.size(); ++i) {
      if (i + 2 * kAhead < run.size())
        chunks[run[i + 2 * kAhead].chunk].PrefetchBounds(run[i + 2 * kAhead].number);
      if (i + kAhead < run.size()) __builtin_prefetch(text_of(run[i + kAhead]).data() + depth);
      run[i].key = KeyAt(text_of(run[i]), depth);
    }
    SortByKey(run, spare);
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
    const TextChunk& chunk = chunks_[c];
    ranks_[c].resize(chunk.texts());
    parts_[c].resize(chunk.texts());
    if (splitters_.empty()) return;
    const std::string_view shared = splitters_[0].substr(0, SharedBytes(0, splitters_.size() - 1));
    std::vector<uint64_t> keys(std::bit_ceil(splitters_.size() + 1), UINT64_MAX);
    for (size_t i = 0; i < splitters_.size(); ++i) keys[i] = KeyAt(splitters_[i], shared.size());
    for (uint32_t i = 0; i < chunk.texts(); ++i) {
      // Keys settle most texts' parts, with no branch.
      size_t part = 0;
      bool is_settled = false;
      if (chunk[i].starts_with(shared)) {
        const uint64_t key = KeyAt(chunk[i], shared.size());
        for (size_t half = keys.size() / 2; half > 0; half /= 2)
          part += half & -size_t{keys[part + half - 1] < key};
        is_settled = keys[part] != key;
      }
      if (!is_settled) part = std::ranges::lower_bound(splitters_, chunk[i]) - splitters_.begin();
      parts_[c][i] = static_cast<char>(part);
    }
  }

  // Whatever lies between two splitters starts as they both do.
  size_t SharedBytes(size_t first, size_t last) const {
    return std::ranges::mismatch(splitters_[first], splitters_[last]).in1 -
           splitters_[first].begin();
  }

  // Returns how many of its texts differ.
  uint32_t RankPart(size_t part) {
    std::vector<Entry> entries;
    for (uint32_t c = 0; c < chunks_.size(); ++c) {
      for (size_t i = 0; (i = parts_[c].find(static_cast<char>(part), i)) != std::string::npos; ++i)
        entries.push_back({0, c, static_cast<uint32_t>(i)});
    }
    const bool is_outermost = part == 0 || part == splitters_.size();
    SortTexts(chunks_, entries, is_outermost ? 0 : SharedBytes(part - 1, part));
    uint32_t count = 0;
    const auto rank_at = [&](size_t i) -> uint32_t& {
      return ranks_[entries[i].chunk][entries[i].number];
    };
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i + kAhead < entries.size()) __builtin_prefetch(&rank_at(i + kAhead));
      rank_at(i) = (count += entries[i].key) - 1;
    }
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
  bytes_.append(sizeof(uint64_t), 0);  // So that a word can be read anywhere in a text.
  bytes_.shrink_to_fit();
  ends_.shrink_to_fit();
}

absl::StatusOr<Tensor> RankTexts(std::vector<TextChunk> chunks) {
  std::vector<int64_t> row_starts = {0};
  int64_t texts = 0;
  for (const TextChunk& chunk : chunks) {
    row_starts.push_back(row_starts.back() + static_cast<int64_t>(chunk.rows()));
    texts += chunk.texts();
  }
  if (texts > UINT32_MAX)
    return Invalid("a column has too many different texts; the limit is 2^32");
  const Ranker ranker(chunks, texts);
  for (TextChunk& chunk : chunks) chunk.ForgetTexts();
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
