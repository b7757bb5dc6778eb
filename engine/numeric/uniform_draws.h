// Integers in a range, and permutations.

#ifndef RIFFLE_ENGINE_NUMERIC_UNIFORM_DRAWS_H_
#define RIFFLE_ENGINE_NUMERIC_UNIFORM_DRAWS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "engine/numeric/blocks.h"
#include "engine/numeric/philox.h"

namespace riffle::engine {

struct DrawIntegers {
  using Stretches = BlocksOf<1024>;

  struct alignas(16) Pair {
    uint64_t first;
    uint64_t second;
  };

  Stretches stretches;
  Seeds seeds;
  int64_t least;
  uint64_t range;
  uint64_t* integers;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t i, Team team) const {
    const Stretches::Block stretch = stretches[i];
    const Generator generator = seeds.For(stretch.segment, Purpose::kIntegers);
    team.Loop((stretch.length + 1) / 2, [&](int pair) {
      const int64_t number = stretch.within * Stretches::kLength + int64_t{2} * pair;
      const RandomBits bits = generator.At(number / 2);
      const Pair drawn{least + generator.Below(range, number, bits),
                       least + generator.Below(range, number + 1, bits)};
      uint64_t* to = integers + stretch.begin + int64_t{2} * pair;
      if (stretches.segments.length % 2 == 0) {
        *reinterpret_cast<Pair*>(to) = drawn;
      } else {
        to[0] = drawn.first;
        if (2 * pair + 1 < stretch.length) to[1] = drawn.second;
      }
    });
  }
};

// The first k steps of Fisher and Yates's shuffle of a row.
struct ShuffleFew {
  static constexpr int kMostItems = 256;

  Seeds seeds;
  int n;
  int k;
  IndexWriter chosen;

  RIFFLE_HOST_DEVICE void operator()(int64_t row) const {
    const Generator generator = seeds.For(row, Purpose::kShuffle);
    std::array<uint8_t, kMostItems> items;
    for (int i = 0; i < n; ++i) items[i] = static_cast<uint8_t>(i);
    RandomBits bits{};
    for (int i = 0; i < k; ++i) {
      if (i % 2 == 0) bits = generator.At(i / 2);
      const uint64_t other = i + generator.Below(n - i, i, bits);
      chosen.Set(row * k + i, items[other]);
      items[other] = items[i];
    }
  }
};

// A keyed bijection of the integers below n: a Feistel network on a grid of just over n cells,
// whose rounds add to each coordinate in turn a hash of the other. A result past n goes through
// again.
struct Feistel {
  static constexpr int kKeyBlocks = 3;  // Of four rounds each.

  explicit Feistel(uint64_t n)
      : n(n),
        column_bits(static_cast<int>(std::bit_width(n - 1) + 1) / 2),
        rows(static_cast<uint32_t>((n - 1) >> column_bits) + 1) {}

  RIFFLE_HOST_DEVICE uint64_t operator()(uint64_t x, const RandomBits* keys) const {
    do {
      x = Once(x, keys);
    } while (x >= n);
    return x;
  }

  RIFFLE_HOST_DEVICE uint64_t Once(uint64_t x, const RandomBits* keys) const {
    const uint32_t mask = UINT32_MAX >> (32 - column_bits);
    auto row = static_cast<uint32_t>(x >> column_bits);
    auto column = static_cast<uint32_t>(x) & mask;
    RIFFLE_UNROLL
    for (int round = 0; round < 4 * kKeyBlocks; round += 2) {
      const uint32_t* pair = &keys[round / 4].words[round % 4];
      row += static_cast<uint32_t>(uint64_t{Hash(column, pair[0])} * rows >> 32);
      row = std::min(row, row - rows);
      column = (column + (Hash(row, pair[1]) >> (32 - column_bits))) & mask;
    }
    return uint64_t{row} << column_bits | column;
  }

  // Its high bits depend on all of x and the key.
  RIFFLE_HOST_DEVICE static uint32_t Hash(uint32_t x, uint32_t key) {
    x = x * 0x9e3779b9 + key;
    x = (x ^ x >> 16) * 0x85ebca6b;
    return (x ^ x >> 13) * 0xc2b2ae35;
  }

  uint64_t n;
  int column_bits;
  uint32_t rows;
};

struct DrawFeistelKeys {
  Seeds seeds;
  RandomBits* keys;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    keys[i] = seeds.For(i / Feistel::kKeyBlocks, Purpose::kShuffle).At(i % Feistel::kKeyBlocks);
  }
};

struct ShuffleMany {
  static constexpr int kStretch = 128;

  BlocksOf<kStretch> stretches;
  Feistel feistel;
  const RandomBits* keys;
  IndexWriter chosen;

  template <class Team>
  RIFFLE_HOST_DEVICE void operator()(int64_t number, Team team) const {
    const auto stretch = stretches[number];
    const int64_t first = stretch.within * kStretch;
    const RandomBits* own = keys + stretch.segment * Feistel::kKeyBlocks;
    const std::array<RandomBits, Feistel::kKeyBlocks> held = {own[0], own[1], own[2]};
    // The first pass has no branch, so a CPU runs it on vectors.
    std::array<uint64_t, kStretch / Team::kSize> mapped;
    team.template ForEach<kStretch>(stretch.length, [&](int i, int mine) {
      mapped[mine] = feistel.Once(first + i, held.data());
    });
    team.template ForEach<kStretch>(stretch.length, [&](int i, int mine) {
      const uint64_t x =
          mapped[mine] < feistel.n ? mapped[mine] : feistel(mapped[mine], held.data());
      chosen.Set(stretch.begin + i, static_cast<int64_t>(x));
    });
  }
};

// One of some ascending integers, drawn or replayed.
struct ChooseLocation {
  Seeds seeds;
  IntegerReader candidates;
  int64_t count;
  PerRow decisions;
  int64_t* locations;

  RIFFLE_HOST_DEVICE void operator()(int64_t row) const {
    if (!decisions.given) {
      locations[row] =
          candidates[static_cast<int64_t>(seeds.For(row, Purpose::kIntegers).Below(count, 0))];
      return;
    }
    const int128_t decision = decisions.IntegerAt(row);
    const int64_t up_to = CountLeading(count, [&](int64_t i) { return candidates[i] <= decision; });
    locations[row] = up_to == 0 ? -1 : candidates[up_to - 1];
  }
};

struct DoesNotRise {
  IntegerReader integers;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const {
    return i > 0 && integers[i] <= integers[i - 1];
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_UNIFORM_DRAWS_H_
