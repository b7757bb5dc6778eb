// Selection on the CPU. A segment is first cut down to a few candidate words that are sure to hold
// the answer, in one of three ways, and then the candidates are partitioned or sorted.
//
//   Small k: one vectorised read finds each group's best key. Only the k best groups can hold the
//            answer, and only they are read again. The time does not depend on the data.
//   Short:   every element is a candidate.
//   Long:    radix select narrows the range of words around rank k, reading once for 12 bits.

#include "engine/cpu/select.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <span>

#include "absl/synchronization/mutex.h"
#include "engine/cpu/keys.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/segment_tasks.h"
#include "engine/cpu/sort_words.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kLeastGroup = 16;
constexpr int kDigitBits = 12;
// Up to here, a vectorised sort beats a scalar partition.
constexpr int64_t kSortToPartition = 4096;

int64_t Root(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::sqrt(static_cast<double>(a) * static_cast<double>(b))) + 1;
}

// Balances the groups' best keys against the elements that are read again.
int64_t GroupLength(int64_t length, int64_t k) {
  return std::max<int64_t>(kLeastGroup, std::bit_ceil<uint64_t>(Root(length / k, 1)));
}

int64_t MostForGroups(int64_t length, const CpuTuning& tuning) {
  return std::min(length / (2 * kLeastGroup), tuning.grouped_k);
}

// Enough words for any segment up to `length`.
int64_t ScratchWords(const Selection& selection, int64_t length, const CpuTuning& tuning) {
  const int64_t k = std::min(selection.k, length);
  const int64_t grouped_k = std::min(k, MostForGroups(length, tuning));
  const int64_t for_groups = (kLeastGroup + 2) * grouped_k + 3 * Root(length, grouped_k) + 1;
  if (k == grouped_k && !selection.segments.ragged) return for_groups;
  const int64_t longest_ungrouped = k == grouped_k ? 2 * kLeastGroup * k : length;
  const int64_t below = selection.wanted == Wanted::kLastOnly ? 0 : k;
  return std::max(for_groups, std::min(longest_ungrouped, below + tuning.direct_length));
}

template <class Bits, class Word>
class SegmentSelector {
 public:
  SegmentSelector(const Selection& selection, int64_t segment, const CpuTuning& tuning,
                  const KeyEncoder<Bits>& encode, WordLayout<Word> layout, Word* scratch,
                  int64_t grain)
      : selection_(selection),
        tuning_(tuning),
        encode_(encode),
        layout_(layout),
        scratch_(scratch),
        grain_(grain),
        share_(selection.ShareOf(segment)),
        elements_(static_cast<const Bits*>(selection.keys) + share_.begin, share_.length) {}

  void Run() {
    if (share_.k <= MostForGroups(share_.length, tuning_)) return Finish(FromBestGroups());
    Finish(share_.length <= tuning_.direct_length ? Everything() : FromNarrowedRange());
  }

 private:
  template <class Visitor>
  void ForEachWord(int64_t begin, int64_t end, Visitor visit) const {
    const WordLayout<Word> layout = layout_;
    ForEachKey(encode_, elements_.subspan(begin, end - begin),
               [&](auto key, int64_t i) { visit(layout.Pack(key, begin + i)); });
  }

  std::span<Word> Everything() const {
    Word* end = scratch_;
    ForEachWord(0, share_.length, [&](Word word) { *end++ = word; });
    return {scratch_, end};
  }

  std::span<Word> FromBestGroups() const {
    const int64_t group = GroupLength(share_.length, share_.k);
    const std::span<Word> groups(scratch_, CeilDiv(share_.length, group));
    ParallelFor(std::ssize(groups), grain_ / group, [&](int64_t first, int64_t end) {
      const int64_t begin = first * group;
      const auto part = elements_.subspan(begin, std::min(end * group, share_.length) - begin);
      ForEachBest(encode_, part, group, [&](auto key, int64_t i) {
        groups[first + i] = layout_.Pack(key, begin + i * group);
      });
    });
    Partition(groups, share_.k - 1);
    // Each of the k groups has an element no later than the last group's best.
    const Word bound = groups[share_.k - 1] | (group - 1);
    Word* const candidates = scratch_ + groups.size();
    Word* end = candidates;
    for (const Word best : groups.first(share_.k)) {
      const int64_t begin = layout_.PositionOf(best);
      ForEachWord(begin, std::min(begin + group, share_.length), [&](Word word) {
        *end = word;
        end += word <= bound;
      });
    }
    return {candidates, end};
  }

  std::span<Word> FromNarrowedRange() {
    Word low = 0;
    int range_bits = 8 * sizeof(Bits) + layout_.position_bits;
    int64_t below = 0;
    for (int64_t inside = share_.length; inside > tuning_.direct_length;) {
      const int shift = std::max(range_bits - kDigitBits, 0);
      const auto counts = CountDigits(low, shift);
      size_t digit = 0;
      for (; below + counts[digit] < share_.k; ++digit) below += counts[digit];
      inside = counts[digit];
      low += Word{digit} << shift;
      range_bits = shift;
    }
    const Word high = low + ((Word{1} << range_bits) - 1);
    if (selection_.wanted != Wanted::kLastOnly) return Collect(0, high);
    skipped_ = below;
    return Collect(low, high);
  }

  using Counts = std::array<int64_t, size_t{1} << kDigitBits>;

  Counts CountDigits(Word low, int shift) const {
    Counts total{};
    absl::Mutex mutex;
    ParallelFor(share_.length, 4 * grain_, [&](int64_t begin, int64_t end) {
      Counts counts{};
      ForEachWord(begin, end, [&](Word word) {
        const Word digit = (word - low) >> shift;
        if (word >= low && digit < counts.size()) ++counts[static_cast<size_t>(digit)];
      });
      const absl::MutexLock lock(&mutex);
      std::ranges::transform(total, counts, total.begin(), std::plus<>());
    });
    return total;
  }

  std::span<Word> Collect(Word low, Word high) const {
    constexpr int64_t kBatch = 2048;
    std::atomic<int64_t> total = 0;
    ParallelFor(share_.length, grain_, [&](int64_t begin, int64_t end) {
      std::array<Word, kBatch> batch;
      for (; begin < end; begin += kBatch) {
        int64_t count = 0;
        ForEachWord(begin, std::min(begin + kBatch, end), [&](Word word) {
          batch[count] = word;
          count += word - low <= high - low;
        });
        if (count > 0) std::copy_n(batch.begin(), count, scratch_ + total.fetch_add(count));
      }
    });
    return {scratch_, static_cast<size_t>(total.load())};
  }

  void Partition(std::span<Word> words, int64_t rank) const {
    if (std::ssize(words) <= kSortToPartition) return SortWords(words, kSerial);
    std::ranges::nth_element(words, words.begin() + rank);
  }

  void Finish(std::span<Word> words) const {
    const int64_t count = share_.k - skipped_;
    const int64_t found = std::ssize(words);
    if (selection_.wanted != Wanted::kAllInOrder || found > std::max(2 * count, kSortToPartition)) {
      Partition(words, count - 1);
      words = words.first(count);
    }
    if (selection_.wanted == Wanted::kLastOnly) {
      return selection_.Emit<Bits>(share_, 0, layout_.PositionOf(words.back()));
    }
    if (selection_.wanted == Wanted::kAllByPosition) {
      for (Word& word : words) word &= layout_.position_mask();
    }
    SortWords(words, grain_);
    ParallelFor(count, grain_, [&](int64_t slot, int64_t end) {
      for (; slot < end; ++slot)
        selection_.Emit<Bits>(share_, slot, layout_.PositionOf(words[slot]));
    });
  }

  const Selection& selection_;
  const CpuTuning& tuning_;
  const KeyEncoder<Bits>& encode_;
  const WordLayout<Word> layout_;
  Word* const scratch_;
  const int64_t grain_;

  const Share share_;
  const std::span<const Bits> elements_;
  int64_t skipped_ = 0;  // Elements that come before every candidate.
};

}  // namespace

absl::Status Select(const Selection& selection, const Tuning& tuning, Workspace& workspace) {
  const Segments& segments = selection.segments;
  return WithWords(
      selection.order.dtype, segments.length, tuning,
      [&]<class Bits, class Word>(Bits, WordLayout<Word> layout) {
        const KeyEncoder<Bits> encode(selection.order);
        return ForEachSegment(
            segments, tuning.cpu.grain, workspace,
            [&](int64_t length) {
              return ScratchWords(selection, length, tuning.cpu) * int64_t{sizeof(Word)};
            },
            [&](int64_t segment, std::span<std::byte> scratch, int64_t grain) {
              SegmentSelector<Bits, Word>(selection, segment, tuning.cpu, encode, layout,
                                          reinterpret_cast<Word*>(scratch.data()), grain)
                  .Run();
            });
      });
}

}  // namespace riffle::engine::cpu
