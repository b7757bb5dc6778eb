// Sorting on the CPU. VQSort is not stable, so it gets either words, which all differ, or, if
// nobody wants indices, bare keys; the bits of zeros and NaNs are then filled in again from the
// input.

#include "engine/cpu/sort.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <span>
#include <vector>

#include "engine/cpu/keys.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/segment_tasks.h"
#include "engine/cpu/sort_easy.h"
#include "engine/cpu/sort_words.h"
#include "engine/cpu/survey.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBlock = 4096;

// Sorts what make(begin, count, to) makes of each block of a segment, into `sorted`. On several
// threads, the first split around the median is made on the way there, by all of them.
template <class Word, class Make>
void MakeAndSort(std::span<Word> sorted, int64_t grain, Make make) {
  const int64_t length = std::ssize(sorted);
  if (length / 4 <= grain || Workers() == 1) {
    for (int64_t begin = 0; begin < length; begin += kBlock)
      make(begin, std::min(kBlock, length - begin), &sorted[begin]);
    return SortWords(sorted, kSerial);
  }
  const Word pivot = SampleMedian<Word>(length, [&](int64_t position) {
    Word word;
    make(position, 1, &word);
    return word;
  });
  std::atomic<int64_t> front = 0;
  std::atomic<int64_t> back = length;
  ParallelFor(CeilDiv(length, kBlock), grain / kBlock, [&](int64_t block, int64_t end) {
    std::array<Word, kBlock + kSplitSlack> lesser;
    std::array<Word, kBlock + kSplitSlack> others;
    std::array<Word, kBlock> made;
    for (; block < end; ++block) {
      const int64_t count = std::min(kBlock, length - block * kBlock);
      make(block * kBlock, count, made.data());
      const int64_t below =
          Split<Word>(std::span(made).first(count), pivot, lesser.data(), others.data());
      std::copy_n(lesser.begin(), below, sorted.begin() + front.fetch_add(below));
      std::copy_n(others.begin(), count - below, sorted.begin() + (back -= count - below));
    }
  });
  SortHalves(sorted, front, grain);
}

// The bits that any of some elements has, and that all have.
template <class Bits>
struct SharedBits {
  Bits any = 0;
  Bits all = std::numeric_limits<Bits>::max();
};

// Adds the elements that have this key.
template <class Bits, class Key>
RIFFLE_VECTORISED void AddBits(const KeyEncoder<Bits> encode, std::span<const Bits> elements,
                               Key key, SharedBits<Bits>& shared) {
  auto [any, all] = shared;
  for (const Bits element : elements) {
    const auto has_key = static_cast<Bits>(-static_cast<Bits>(encode(element) == key));
    any |= element & has_key;
    all &= element | ~has_key;
  }
  shared = {any, all};
}

template <class Bits>
class SegmentSorter {
 public:
  using Key = typename KeyEncoder<Bits>::Key;
  // Keys of the elements' own width are sorted where the values go.
  static constexpr bool kInPlace = sizeof(Key) == sizeof(Bits);

  explicit SegmentSorter(const Sorting& sorting) : sorting_(sorting), encode_(sorting.order) {}

  template <class Word>
  void SortWithIndices(int64_t segment, WordLayout<Word> layout, std::byte* scratch,
                       int64_t grain) const {
    if constexpr (sizeof(Bits) == 8) {
      // Identifiers and times seldom span all their bits, and narrow words sort three times as
      // fast.
      const uint64_t range = UINT64_MAX >> layout.position_bits;
      const Survey survey = SurveyWhileEasy(encode_, ElementsOf(segment), range, grain);
      if (survey.IsWithin(range))
        return SortAsWords(segment, WordLayout<uint64_t>{layout.position_bits}, survey.least,
                           scratch, grain);
    }
    SortAsWords(segment, layout, 0, scratch, grain);
  }

  // Words hold each key's excess over `least`.
  template <class Word>
  void SortAsWords(int64_t segment, WordLayout<Word> layout, Key least, std::byte* memory,
                   int64_t grain) const {
    const int64_t begin = sorting_.segments.BeginOf(segment);
    const std::span<const Bits> elements = ElementsOf(segment);
    auto* const scratch = reinterpret_cast<Word*>(memory);
    MakeAndSort(std::span(scratch, elements.size()), grain,
                [&, layout, least](int64_t first, int64_t count, Word* to) {
                  ForEachKey(encode_, elements.subspan(first, count), [&](Key key, int64_t i) {
                    to[i] = layout.Pack(key - least, first + i);
                  });
                });
    ParallelFor(std::ssize(elements), grain, [&, layout, least](int64_t rank, int64_t end) {
      const KeyEncoder<Bits> encode = encode_;
      const IndexWriter indices = sorting_.indices;
      const int64_t origin = sorting_.segments.ragged ? begin : 0;
      Bits* values = sorting_.wants_values ? ValuesOf(segment) : nullptr;
      for (; rank < end; ++rank) {
        const auto key = static_cast<Key>(layout.KeyOf(scratch[rank]) + least);
        const int64_t position = layout.PositionOf(scratch[rank]);
        indices.Set(begin + rank, origin + position);
        if (values != nullptr)
          values[rank] = encode.IsAmbiguous(key) ? elements[position] : encode.Decode(key);
      }
    });
  }

  void SortValues(int64_t segment, Key* scratch, int64_t grain) const {
    const std::span<const Bits> elements = ElementsOf(segment);
    Bits* values = ValuesOf(segment);
    const std::span keys(kInPlace ? reinterpret_cast<Key*>(values) : scratch, elements.size());
    // For a short segment, any block may have zeros or NaNs.
    std::vector<uint8_t> is_plain(keys.size() > kBlock ? CeilDiv(std::ssize(keys), kBlock) : 0);
    MakeAndSort(keys, grain, [&](int64_t first, int64_t count, Key* to) {
      const bool plain = !EncodeKeys(encode_, elements.subspan(first, count), to);
      if (!is_plain.empty()) is_plain[first / kBlock] = plain;
    });

    const std::array ambiguous = {encode_.sign_mask, encode_.beyond_key};
    std::array<std::span<Bits>, 2> runs;  // Of the zeros and of the NaNs.
    for (int i = 0; i < 2 && encode_.IsAmbiguous(ambiguous[i]); ++i) {
      const auto found = std::ranges::equal_range(keys, ambiguous[i]);
      runs[i] = {values + (found.begin() - keys.begin()), found.size()};
    }
    ParallelFor(std::ssize(keys), grain, [&](int64_t begin, int64_t end) {
      DecodeKeys<Bits>(encode_, keys.subspan(begin, end - begin), values + begin);
    });
    for (int i = 0; i < 2; ++i) {
      if (!runs[i].empty()) RestoreBits(elements, is_plain, ambiguous[i], runs[i]);
    }
  }

 private:
  // Fills the run with the elements that have the key. Those are seldom of more than one kind.
  void RestoreBits(std::span<const Bits> elements, std::span<const uint8_t> is_plain, Key key,
                   std::span<Bits> run) const {
    const auto for_each_block = [&](auto visit) {
      for (int64_t first = 0; first < std::ssize(elements); first += kBlock) {
        if (is_plain.empty() || is_plain[first / kBlock] == 0)
          visit(elements.subspan(first, std::min(kBlock, std::ssize(elements) - first)));
      }
    };
    SharedBits<Bits> shared;
    for_each_block([&](std::span<const Bits> block) { AddBits(encode_, block, key, shared); });
    if (shared.any == shared.all) return void(std::ranges::fill(run, shared.all));
    Bits* next = run.data();
    for_each_block([&](std::span<const Bits> block) {
      ForEachKey(encode_, block, [&](Key other, int64_t i) {
        if (other == key) *next++ = block[i];
      });
    });
  }

  std::span<const Bits> ElementsOf(int64_t segment) const {
    return {static_cast<const Bits*>(sorting_.keys) + sorting_.segments.BeginOf(segment),
            static_cast<size_t>(sorting_.segments.LengthOf(segment))};
  }
  Bits* ValuesOf(int64_t segment) const {
    return static_cast<Bits*>(sorting_.values) + sorting_.segments.BeginOf(segment);
  }

  const Sorting& sorting_;
  const KeyEncoder<Bits> encode_;
};

}  // namespace

absl::Status Sort(const Sorting& sorting, const Tuning& tuning, Workspace& workspace) {
  return WithWords(
      sorting.order.dtype, sorting.segments.length, tuning,
      [&]<class Bits, class Word>(Bits, WordLayout<Word> layout) {
        using Sorter = SegmentSorter<Bits>;
        using Key = typename Sorter::Key;
        const Sorter sorter(sorting);
        const KeyEncoder<Bits> encode(sorting.order);
        const int64_t key_bytes = Sorter::kInPlace ? 0 : sizeof(Key);
        return ForEachSegment(
            sorting.segments, tuning.cpu.grain, workspace,
            [&](int64_t length) {
              return std::max(length * (sorting.wants_indices ? int64_t{sizeof(Word)} : key_bytes),
                              EasySortScratchBytes(length));
            },
            [&](int64_t segment, std::span<std::byte> scratch, int64_t grain) {
              if (SortIfEasy(sorting, encode, segment, scratch, grain)) return;
              if (sorting.wants_indices) {
                sorter.SortWithIndices(segment, layout, scratch.data(), grain);
              } else {
                sorter.SortValues(segment, reinterpret_cast<Key*>(scratch.data()), grain);
              }
            });
      });
}

}  // namespace riffle::engine::cpu
