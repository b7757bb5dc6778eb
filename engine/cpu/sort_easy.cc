#include "engine/cpu/sort_easy.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/cpu/few.h"
#include "engine/cpu/keys.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/survey.h"

namespace riffle::engine::cpu {
namespace {

// Their counts fit a core's cache.
constexpr int64_t kMostBuckets = 1 << 16;
// Between two threads' counts, or they would fight over a cache line and its prefetched neighbours.
constexpr int64_t kCountsApart = 512;

template <class Bits>
class EasySorter {
 public:
  using Key = typename KeyEncoder<Bits>::Key;

  EasySorter(const Sorting& sorting, const KeyEncoder<Bits>& encode, int64_t segment, int64_t grain)
      : sorting_(sorting),
        encode_(encode),
        grain_(grain),
        begin_(sorting.segments.BeginOf(segment)),
        elements_(static_cast<const Bits*>(sorting.keys) + begin_,
                  sorting.segments.LengthOf(segment)),
        parts_(length() < 2 * grain ? 1 : std::min<int64_t>(length() / grain, Workers())) {}

  bool Run(int64_t* counts) const {
    if (length() <= kFew) {
      ForEachRank(encode_, elements_, Placer());
      return true;
    }
    const int64_t most_buckets = std::min(length() / parts_ / 2, kMostBuckets);
    const Survey survey = SurveyWhileEasy(encode_, elements_, most_buckets, grain_);
    if (survey.in_order || survey.in_reverse) {
      ForEachPart(
          [&, last = survey.in_order ? 0 : length() - 1](int64_t, int64_t position, int64_t end) {
            for (const auto place = Placer(); position < end; ++position)
              place(position, std::abs(last - position));
          });
    } else if (survey.IsWithin(most_buckets)) {
      const auto buckets = static_cast<int64_t>(survey.greatest - survey.least) + 1;
      SortByCounting(survey.least, buckets, counts, std::min(buckets + kCountsApart, most_buckets));
    }
    return survey.IsEasy(most_buckets);
  }

 private:
  int64_t length() const { return std::ssize(elements_); }

  // Gives place(position, rank). It has copies of its own, which what it writes cannot alias.
  auto Placer() const {
    return [elements = elements_.data(), values = static_cast<Bits*>(sorting_.values),
            indices = sorting_.indices, begin = begin_,
            origin = sorting_.segments.ragged ? begin_ : 0](int64_t position, int64_t rank) {
      indices.Set(begin + rank, origin + position);
      if (values != nullptr) values[begin + rank] = elements[position];
    };
  }

  template <class Visitor>
  void ForEachPart(Visitor visit) const {
    const int64_t share = CeilDiv(length(), parts_);
    ParallelFor(parts_, 1, [&](int64_t part, int64_t end) {
      for (; part < end; ++part) visit(part, part * share, std::min((part + 1) * share, length()));
    });
  }

  // Each part counts its keys, and then has a range of its own in every bucket.
  void SortByCounting(Key least, int64_t buckets, int64_t* counts, int64_t stride) const {
    ForEachPart([&](int64_t part, int64_t first, int64_t end) {
      int64_t* mine = counts + part * stride;
      std::fill_n(mine, buckets, 0);
      ForEachKey(encode_, elements_.subspan(first, end - first),
                 [=](Key key, int64_t) { ++mine[key - least]; });
    });
    for (int64_t bucket = 0, start = 0; bucket < buckets; ++bucket) {
      for (int64_t part = 0; part < parts_; ++part)
        start += std::exchange(counts[part * stride + bucket], start);
    }
    // Without indices, equal integers are alike.
    if (!sorting_.wants_indices && !encode_.IsAmbiguous(encode_.beyond_key)) {
      return ForEachPart([&](int64_t, int64_t first, int64_t end) {
        FillRuns(least, std::span(counts, buckets), first, end);
      });
    }
    ForEachPart([&](int64_t part, int64_t first, int64_t end) {
      ForEachKey(encode_, elements_.subspan(first, end - first),
                 [=, next = counts + part * stride, place = Placer()](Key key, int64_t i) {
                   place(first + i, next[key - least]++);
                 });
    });
  }

  // Writes the values from `rank` to `end`, given where each key's run starts.
  void FillRuns(Key least, std::span<const int64_t> starts, int64_t rank, int64_t end) const {
    constexpr int64_t kStep = 32 / sizeof(Bits);
    const KeyEncoder<Bits> encode = encode_;
    Bits* const values = static_cast<Bits*>(sorting_.values) + begin_;
    for (int64_t next = std::ranges::upper_bound(starts, rank) - starts.begin(); rank < end;
         ++next) {
      const Bits value = encode.Decode(least + next - 1);
      const int64_t stop = next < std::ssize(starts) ? std::min(starts[next], end) : end;
      // A short run spills into the next, which spares it a branch on its length.
      if (stop - rank <= kStep && rank + kStep <= end) {
        for (int64_t i = 0; i < kStep; ++i) values[rank + i] = value;
      } else {
        std::fill(values + rank, values + stop, value);
      }
      rank = stop;
    }
  }

  const Sorting& sorting_;
  const KeyEncoder<Bits>& encode_;
  const int64_t grain_;
  const int64_t begin_;
  const std::span<const Bits> elements_;
  const int64_t parts_;
};

}  // namespace

int64_t EasySortScratchBytes(int64_t length) {
  return std::min(length / 2, Workers() * kMostBuckets) * int64_t{sizeof(int64_t)};
}

template <class Bits>
bool SortIfEasy(const Sorting& sorting, const KeyEncoder<Bits>& encode, int64_t segment,
                std::span<std::byte> scratch, int64_t grain) {
  return EasySorter<Bits>(sorting, encode, segment, grain)
      .Run(reinterpret_cast<int64_t*>(scratch.data()));
}

template bool SortIfEasy(const Sorting&, const KeyEncoder<uint8_t>&, int64_t, std::span<std::byte>,
                         int64_t);
template bool SortIfEasy(const Sorting&, const KeyEncoder<uint16_t>&, int64_t, std::span<std::byte>,
                         int64_t);
template bool SortIfEasy(const Sorting&, const KeyEncoder<uint32_t>&, int64_t, std::span<std::byte>,
                         int64_t);
template bool SortIfEasy(const Sorting&, const KeyEncoder<uint64_t>&, int64_t, std::span<std::byte>,
                         int64_t);

}  // namespace riffle::engine::cpu
