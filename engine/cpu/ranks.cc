// Quantiles on the CPU. A short segment's keys are sorted. For a long one, a sample brackets each
// quantile, and one vectorised read counts the keys below each bracket and keeps those inside,
// which are sorted. If the sample misled, bisection finds the key.

#include "engine/cpu/ranks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "engine/cpu/keys.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/sampling.h"
#include "engine/cpu/segment_tasks.h"
#include "engine/cpu/sort_words.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBlock = 2048;
constexpr int64_t kBracketsAPass = 8;

// For any segment up to this length.
int64_t ScratchKeys(int64_t length, int64_t queries, const Tuning& tuning) {
  if (length <= tuning.cpu.direct_length) return length;
  const Sampling sampling = SamplingFor(length, tuning);
  const int64_t capacity = std::min(sampling.Capacity(length), length);
  return std::max(tuning.cpu.direct_length,
                  sampling.samples + std::min(queries, kBracketsAPass) * capacity);
}

template <class Bits>
class SegmentRanker {
 public:
  using Key = typename KeyEncoder<Bits>::Key;
  using Bracket = KeyBracket<Key, std::atomic<int64_t>>;
  static constexpr Key kTop = KeyEncoder<Bits>::kAllBits;

  SegmentRanker(const Ranking& ranking, const KeyEncoder<Bits>& encode, int64_t segment,
                int64_t grain)
      : ranking_(ranking),
        encode_(encode),
        segment_(segment),
        grain_(grain),
        elements_(
            static_cast<const Bits*>(ranking.elements.data) + ranking.segments.BeginOf(segment),
            ranking.segments.LengthOf(segment)) {}

  void BySorting(Key* scratch) const {
    const std::span keys(scratch, elements_.size());
    EncodeKeys(encode_, elements_, scratch);
    SortWords(keys, kSerial);
    ranking_.numbers[segment_] = NumbersIn(keys);
    for (int64_t query = 0; query < ranking_.queries; ++query)
      Emit(query, [&](int64_t rank) { return keys[rank]; });
  }

  void ByBrackets(const Sampling& sampling, std::span<Key> scratch) const {
    const std::span sample = scratch.first(sampling.samples);
    for (int i = 0; i < sampling.samples; ++i)
      sample[i] = encode_(elements_[sampling.PositionOf(segment_, i, elements_.size())]);
    SortWords(sample, kSerial);
    for (int64_t first = 0; first < ranking_.queries; first += kBracketsAPass) {
      std::vector<Bracket> brackets(std::min(kBracketsAPass, ranking_.queries - first));
      const auto end_of = [&](int64_t query, bool upper) {
        const int rank = sampling.EndRank(static_cast<float>(ranking_.q[query]),
                                          static_cast<int>(NumbersIn(sample)), upper);
        return rank < 0 ? 0 : rank < sampling.samples ? sample[rank] : kTop;
      };
      for (int64_t query = first; Bracket& bracket : brackets) {
        bracket.low = end_of(query, false);
        bracket.high = end_of(query++, true);
      }
      Pass(first, brackets, scratch.subspan(sampling.samples));
    }
  }

 private:
  int64_t NumbersIn(std::span<const Key> sorted) const {
    if (!ranking_.elements.type.has_nan()) return std::ssize(sorted);
    return std::ranges::lower_bound(sorted, kTop) - sorted.begin();
  }

  template <class KeyAt>
  void Emit(int64_t query, KeyAt key_at) const {
    if (ranking_.numbers[segment_] == 0) return;
    const Place place(ranking_.q[query], ranking_.numbers[segment_]);
    ranking_.neighbours[segment_ * ranking_.queries + query] = {
        encode_.Decode(key_at(place.rank)),
        encode_.Decode(key_at(place.rank + (place.beyond > 0 ? 1 : 0)))};
  }

  void Pass(int64_t first_query, std::span<Bracket> brackets, std::span<Key> scratch) const {
    const int64_t capacity = std::ssize(scratch) / std::ssize(brackets);
    const int64_t tops = Sift(brackets, scratch.data(), capacity);
    ranking_.numbers[segment_] =
        std::ssize(elements_) - (ranking_.elements.type.has_nan() ? tops : 0);
    for (int64_t i = 0; i < std::ssize(brackets); ++i) {
      const std::span kept =
          scratch.subspan(i * capacity, std::min(capacity, brackets[i].kept.load()));
      SortWords(kept, grain_);
      Emit(first_query + i, [&](int64_t rank) {
        const Quarry<Key> quarry = brackets[i].Follow({rank}, capacity);
        if (quarry.state == Quarry<Key>::kLost) return Bisect(rank);
        return quarry.state == Quarry<Key>::kFound ? quarry.key : kept[quarry.rank];
      });
    }
  }

  // Returns how many elements have the top key.
  int64_t Sift(std::span<Bracket> brackets, Key* kept, int64_t capacity) const {
    std::atomic<int64_t> tops = 0;
    ParallelFor(std::ssize(elements_), grain_, [&](int64_t begin, int64_t end) {
      std::array<Key, kBlock> keys;
      std::array<Key, kBlock + kSplitSlack> inside;
      std::array<KeyBracket<Key, int64_t>, kBracketsAPass> mine{};
      for (size_t i = 0; i < brackets.size(); ++i) mine[i] = {brackets[i].low, brackets[i].high};
      int64_t my_tops = 0;
      for (; begin < end; begin += kBlock) {
        const std::span block(keys.data(), std::min(kBlock, end - begin));
        if (EncodeKeys(encode_, elements_.subspan(begin, block.size()), keys.data()) ||
            ranking_.elements.type.is_time()) {
          KeyBracket<Key, int64_t> top{kTop, kTop};
          SiftKeys<Key>(block, top, inside.data());
          my_tops += top.at_low;
        }
        for (int64_t i = 0; i < std::ssize(brackets); ++i) {
          const int64_t count = SiftKeys<Key>(block, mine[i], inside.data());
          const int64_t start = count == 0 ? 0 : brackets[i].kept.fetch_add(count);
          if (start + count <= capacity)
            std::copy_n(inside.begin(), count, kept + i * capacity + start);
        }
      }
      tops += my_tops;
      for (size_t i = 0; i < brackets.size(); ++i) {
        brackets[i].below += mine[i].below;
        brackets[i].at_low += mine[i].at_low;
        brackets[i].at_high += mine[i].at_high;
      }
    });
    return tops;
  }

  // The greatest key that no more than `rank` keys are below, a bit at a time.
  Key Bisect(int64_t rank) const {
    Key key = 0;
    for (Key bit = KeyEncoder<Bits>::kSignBit; bit != 0; bit >>= 1) {
      std::array<Bracket, 1> tried{{{key | bit, key | bit}}};
      Sift(tried, nullptr, 0);
      if (tried[0].below <= rank) key |= bit;
    }
    return key;
  }

  const Ranking& ranking_;
  const KeyEncoder<Bits>& encode_;
  const int64_t segment_;
  const int64_t grain_;
  const std::span<const Bits> elements_;
};

}  // namespace

absl::Status Rank(const Ranking& ranking, const Tuning& tuning, Workspace& workspace) {
  return WithUnsigned(ranking.elements.type.width, [&]<class Bits>(Bits) {
    using Key = typename KeyEncoder<Bits>::Key;
    const KeyEncoder<Bits> encode({.dtype = ranking.elements.type.dtype});
    const auto scratch_keys = [&](int64_t length) {
      return ScratchKeys(length, ranking.queries, tuning);
    };
    return ForEachSegment(
        ranking.segments, tuning.cpu.grain, workspace,
        [&](int64_t length) { return scratch_keys(length) * int64_t{sizeof(Key)}; },
        [&](int64_t segment, std::span<std::byte> scratch, int64_t grain) {
          const SegmentRanker<Bits> ranker(ranking, encode, segment, grain);
          const int64_t length = ranking.segments.LengthOf(segment);
          const std::span keys(reinterpret_cast<Key*>(scratch.data()),
                               scratch.size() / sizeof(Key));
          if (length <= tuning.cpu.direct_length) return ranker.BySorting(keys.data());
          ranker.ByBrackets(SamplingFor(length, tuning), keys);
        });
  });
}

}  // namespace riffle::engine::cpu
