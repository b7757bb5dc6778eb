// Selection on the CPU. A tiny segment is ranked outright. Any other is first cut down to a few
// candidate words that are sure to hold the answer, and then those are partitioned or sorted.
//
//   Small k: one vectorised read finds each group's best key. Only the k best groups can hold the
//            answer, and only they are read again. The time does not depend on the data.
//   Short:   a vectorised quickselect on bare keys finds the one of rank k.
//   Long:    a sample brackets rank k, and one vectorised read keeps what is inside.

#include "engine/cpu/select.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "engine/cpu/few.h"
#include "engine/cpu/keys.h"
#include "engine/cpu/marks.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/sampling.h"
#include "engine/cpu/segment_tasks.h"
#include "engine/cpu/sort_words.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kLeastGroup = 16;
constexpr int64_t kBatch = 2048;
// Up to here, a vectorised sort beats a scalar partition.
constexpr int64_t kSortToPartition = 4096;

int64_t Root(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::sqrt(static_cast<double>(a) * static_cast<double>(b))) + 1;
}

// Balances the groups' best keys against the elements that are read again.
int64_t GroupLength(int64_t length, int64_t k) {
  return std::max<int64_t>(kLeastGroup, std::bit_ceil<uint64_t>(Root(length / k, 1)));
}

int64_t MostForGroups(int64_t length, const Tuning& tuning) {
  return std::min(length / (2 * kLeastGroup), tuning.cpu.grouped_k);
}

// Enough words for any segment up to `length`. A word has room for two keys.
int64_t ScratchWords(const Selection& selection, int64_t length, const Tuning& tuning) {
  const int64_t k = std::min(selection.k, length);
  const int64_t grouped_k = std::min(k, MostForGroups(length, tuning));
  const int64_t for_groups = (kLeastGroup + 2) * grouped_k + 3 * Root(length, grouped_k) + 1;
  if (k == grouped_k && !selection.segments.ragged) return for_groups;
  const int64_t longest_ungrouped = k == grouped_k ? 2 * kLeastGroup * k : length;
  const Sampling sampling =
      SamplingFor(longest_ungrouped, tuning, selection.wanted != Wanted::kLastOnly);
  const int64_t for_bracket = std::max({sampling.Capacity(longest_ungrouped, k),
                                        int64_t{sampling.samples}, tuning.cpu.quickselect_length});
  return std::max(for_groups, std::min(longest_ungrouped, for_bracket) + kSplitSlack);
}

// A place in the order of a batch: after all lesser keys, and so many positions' equal ones.
template <class Key>
struct Edge {
  Key key;
  Key positions;

  Key IsAfter(Key other, Key position) const { return Precedes(other, key, position < positions); }
};

// Returns how many come before the first edge.
template <class Key>
RIFFLE_VECTORISED int64_t FlagBetween(const Key* __restrict keys, Key count, Edge<Key> low,
                                      Edge<Key> high, uint8_t* __restrict flags) {
  Key below = 0;
  for (Key i = 0; i < count; ++i) {
    below += low.IsAfter(keys[i], i);
    flags[i] = high.IsAfter(keys[i], i) - low.IsAfter(keys[i], i);
  }
  return below;
}

// Quickselect, between two buffers that each have `kSplitSlack` to spare. Also returns how many
// equal keys come before that rank.
template <class Key>
std::pair<Key, int64_t> KeyOfRank(std::span<Key> keys, Key* other, int64_t rank) {
  for (uint64_t round = 0;; ++round) {
    const Key pivot = keys[MultiplyHigh(Scramble(round, ProcessSalt()), keys.size())];
    KeyBracket<Key, int64_t> side{0, pivot};
    int64_t inside = SiftKeys<Key>(keys, side, other);
    if (rank >= side.at_low + inside + side.at_high) {
      side = {pivot, std::numeric_limits<Key>::max()};
      inside = SiftKeys<Key>(keys, side, other);
    }
    rank -= side.below + side.at_low;
    if (rank < 0) return {side.low, rank + side.at_low};
    if (rank >= inside) return {side.high, rank - inside};
    other = std::exchange(keys, std::span(other, inside)).data();
  }
}

template <class Bits, class Word>
class SegmentSelector {
 public:
  using Key = typename KeyEncoder<Bits>::Key;

  SegmentSelector(const Selection& selection, int64_t segment, const Tuning& tuning,
                  const KeyEncoder<Bits>& encode, WordLayout<Word> layout, std::span<Word> scratch,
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
    if (share_.length <= kFew) return FromRanks();
    if (share_.k <= MostForGroups(share_.length, tuning_)) return Finish(FromBestGroups());
    Finish(share_.length <= tuning_.cpu.quickselect_length ? FromKeys() : FromBracket());
  }

 private:
  void FromRanks() const {
    const bool by_position = selection_.wanted == Wanted::kAllByPosition;
    std::array<uint8_t, kFew> chosen;
    int64_t found = 0;
    ForEachRank(encode_, elements_, [&](int64_t position, int64_t rank) {
      chosen[by_position ? found : rank] = position;
      found += rank < share_.k;
    });
    for (int64_t i = 0; i < share_.k; ++i) selection_.EmitRank<Bits>(share_, i, chosen[i]);
  }

  template <class Visitor>
  void ForEachWord(int64_t begin, int64_t end, Visitor visit) const {
    const WordLayout<Word> layout = layout_;
    ForEachKey(encode_, elements_.subspan(begin, end - begin),
               [&](auto key, int64_t i) { visit(layout.Pack(key, begin + i)); });
  }

  std::span<Word> FromKeys() {
    const std::span keys(reinterpret_cast<Key*>(scratch_.data()), share_.length);
    EncodeKeys(encode_, elements_, keys.data());
    const auto [last, earlier_ties] =
        KeyOfRank(keys, keys.data() + keys.size() + kSplitSlack, share_.k - 1);
    const bool keep_below = selection_.wanted != Wanted::kLastOnly;
    skipped_ = keep_below ? 0 : share_.k - 1;
    Word* end = scratch_.data();
    ForEachKey(encode_, elements_,
               [&, last = last, ties = earlier_ties](Key key, int64_t i) mutable {
                 *end = i;
                 end += keep_below ? Precedes(key, last, ties >= 0) : (key == last) & (ties == 0);
                 ties -= key == last;
               });
    const std::span words(scratch_.data(), end);
    for (Word& word : words) {
      const auto position = static_cast<int64_t>(word);
      word = layout_.Pack(encode_(elements_[position]), position);
    }
    return words;
  }

  std::span<Word> FromBestGroups() const {
    const int64_t group = GroupLength(share_.length, share_.k);
    const std::span<Word> groups = scratch_.first(CeilDiv(share_.length, group));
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
    Word* const candidates = scratch_.data() + groups.size();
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

  // Words all differ, so no data makes a sample more likely to mislead. If one does, it takes
  // another.
  std::span<Word> FromBracket() {
    const bool keep_below = selection_.wanted != Wanted::kLastOnly;
    const float share = static_cast<float>(share_.k) / static_cast<float>(share_.length);
    for (Sampling sampling = SamplingFor(share_.length, tuning_, keep_below);; ++sampling.salt) {
      const std::span sample = scratch_.first(sampling.samples);
      for (int i = 0; i < sampling.samples; ++i) {
        const int64_t position = sampling.PositionOf(0, i, share_.length);
        sample[i] = layout_.Pack(encode_(elements_[position]), position);
      }
      SortWords(sample, kSerial);
      const int low = keep_below ? -1 : sampling.EndRank(share, sampling.samples, false);
      const int high = sampling.EndRank(share, sampling.samples, true);
      const auto [below, inside] = Collect(
          low < 0 ? 0 : sample[low],
          high < sampling.samples ? sample[high]
                                  : layout_.Pack(KeyEncoder<Bits>::kAllBits, share_.length - 1));
      skipped_ = below;
      if (below < share_.k && share_.k <= below + inside && inside <= std::ssize(scratch_))
        return scratch_.first(inside);
    }
  }

  // Counts the words below `low`, and those from there to `high`, which it keeps if they fit.
  std::pair<int64_t, int64_t> Collect(Word low, Word high) const {
    std::atomic<int64_t> below = 0;
    std::atomic<int64_t> inside = 0;
    ParallelFor(share_.length, grain_, [&](int64_t begin, int64_t stop) {
      std::array<Key, kBatch> keys;
      std::array<uint8_t, kBatch> flags;
      std::array<Word, kBatch> batch;
      for (; begin < stop; begin += kBatch) {
        const int64_t length = std::min(kBatch, stop - begin);
        EncodeKeys(encode_, elements_.subspan(begin, length), keys.data());
        const auto edge = [&](Word word, int64_t after) {
          return Edge<Key>{static_cast<Key>(layout_.KeyOf(word)),
                           static_cast<Key>(std::clamp<int64_t>(
                               layout_.PositionOf(word) + after - begin, 0, length))};
        };
        flags.fill(0);
        below += FlagBetween<Key>(keys.data(), length, edge(low, 0), edge(high, 1), flags.data());
        int64_t count = 0;
        for (int64_t first = 0; first < length; first += Marks::kWordBits) {
          for (uint64_t left = PackWord(&flags[first]); left != 0; left &= left - 1) {
            const int64_t i = first + std::countr_zero(left);
            batch[count++] = layout_.Pack(keys[i], begin + i);
          }
        }
        if (const int64_t start = inside.fetch_add(count); start + count <= std::ssize(scratch_))
          std::copy_n(batch.begin(), count, scratch_.begin() + start);
      }
    });
    return {below, inside};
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
  const Tuning& tuning_;
  const KeyEncoder<Bits>& encode_;
  const WordLayout<Word> layout_;
  const std::span<Word> scratch_;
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
              return ScratchWords(selection, length, tuning) * int64_t{sizeof(Word)};
            },
            [&](int64_t segment, std::span<std::byte> scratch, int64_t grain) {
              SegmentSelector<Bits, Word>(
                  selection, segment, tuning, encode, layout,
                  {reinterpret_cast<Word*>(scratch.data()), scratch.size() / sizeof(Word)}, grain)
                  .Run();
            });
      });
}

}  // namespace riffle::engine::cpu
