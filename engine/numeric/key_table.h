// A hash table of keys, with each one's first position and count; and a sketch that says beforehand
// how large it must be.

#ifndef RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_
#define RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/numeric/atomics.h"
#include "engine/numeric/elements.h"
#include "engine/numeric/sampling.h"

namespace riffle::engine {

// Flajolet's HyperLogLog. Its standard error is 2.3%.
struct Sketch {
  static constexpr int kIndexBits = 11;
  static constexpr int kSize = 1 << kIndexBits;

  RIFFLE_HOST_DEVICE static uint32_t IndexOf(uint64_t hash) { return hash >> (64 - kIndexBits); }
  // The least of these has the most leading zeros.
  RIFFLE_HOST_DEVICE static uint32_t DrawOf(uint64_t hash) { return static_cast<uint32_t>(hash); }

  int64_t Estimate() const {
    double sum = 0;
    int unseen = 0;
    for (const uint32_t draw : least) {
      unseen += draw == UINT32_MAX ? 1 : 0;
      sum += draw == UINT32_MAX ? 1 : 0x1p-33 * static_cast<double>(uint64_t{1} << BitWidth(draw));
    }
    const double estimate = 0.7213 * kSize * kSize / sum;
    const bool few = estimate < 2.5 * kSize && unseen > 0;
    return std::llround(few ? kSize * std::log(static_cast<double>(kSize) / unseen) : estimate);
  }

  std::array<uint32_t, kSize> least;
};

// Linear probing, for fewer than 2^31 positions. Hashes stand for their keys, since `Scramble` is
// one to one. An empty slot is all zeros, so the key whose hash is 0 has a slot of its own after
// the others: no key is reserved.
struct KeyTable {
  static constexpr int64_t kMaxPositions = INT32_MAX;
  // A GPU reads so many slots at once, and so starts each search at the first of them.
  static constexpr int kBucket = 4;

  uint32_t capacity = 0;  // Without that slot. This and the next are multiples of kBucket.
  uint32_t most_probes = 0;
  uint64_t salt = 0;
  uint64_t* hashes = nullptr;
  uint32_t* not_positions = nullptr;  // The complement of a position that has the key.
  uint32_t* counts = nullptr;         // Null if nobody wants them.
  int64_t* overflowed = nullptr;      // Not zero once a key has found no slot.

  int64_t slots() const { return int64_t{capacity} + 1; }

  RIFFLE_HOST_DEVICE uint32_t HomeOf(uint64_t hash) const {
    const auto home = hash == 0 ? capacity : static_cast<uint32_t>((hash >> 32) * capacity >> 32);
#ifdef __CUDA_ARCH__
    return home / kBucket * kBucket;
#else
    return home;
#endif
  }
  RIFFLE_HOST_DEVICE uint32_t After(uint32_t slot) const {
    return slot + 1 == capacity ? 0 : slot + 1;
  }

  // Moves `slot` on to that of the key at this position, or to an empty one, which it takes. Any
  // number may run at once, since a hash that is in a slot stays. False if the table overflows.
  RIFFLE_HOST_DEVICE bool Claim(uint32_t& slot, uint64_t hash, uint32_t position) const {
    for (uint32_t left = most_probes; left > 0; --left, slot = After(slot)) {
      uint64_t seen = Peek(hashes[slot]);
      if (seen == 0) seen = SwapIfZero(hashes[slot], hash);
      if (seen == 0) Raise(not_positions[slot], ~position);
      if (seen == 0 || seen == hash) return true;
    }
    return false;
  }

  // A position of a hash's key, or `missing`. The table is not full.
  RIFFLE_HOST_DEVICE int64_t Find(uint64_t hash, int64_t missing) const {
    uint32_t slot = HomeOf(hash);
    while (hashes[slot] != hash && hashes[slot] != 0) slot = After(slot);
    const uint32_t not_position = hashes[slot] == hash ? not_positions[slot] : 0;
    return not_position == 0 ? missing : uint32_t{~not_position};
  }
};

// Some elements, and the table of their keys.
struct Hashing {
  const void* elements = nullptr;
  Dtype dtype = Dtype::kInt64;
  int64_t count = 0;
  KeyTable table;
  bool first_positions = false;  // Whether the table must have each key's first.
  uint32_t* slots = nullptr;     // If not null, gets each element's.
};

template <class Bits>
struct FindKey {
  KeyReader<Bits> keys;
  KeyTable table;
  int64_t missing;
  IndexWriter found;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const {
    found.Set(i, table.Find(Scramble(keys[i], table.salt), missing));
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_
