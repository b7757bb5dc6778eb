// A hash table of keys, with each one's first position and count; and a sketch that says beforehand
// how large it must be.

#ifndef RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_
#define RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_

#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>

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
      sum += draw == UINT32_MAX ? 1 : std::ldexp(0.5, -std::countl_zero(draw));
    }
    const double estimate = 0.7213 * kSize * kSize / sum;
    const bool few = estimate < 2.5 * kSize && unseen > 0;
    return std::llround(few ? kSize * std::log(static_cast<double>(kSize) / unseen) : estimate);
  }

  std::array<uint32_t, kSize> least;
};

// All zeros while it is empty. Hashes stand for their keys, since `Scramble` is one to one.
struct alignas(16) KeySlot {
  uint64_t hash;
  uint32_t not_first;  // The complement of the first position.
  uint32_t count;
};

// Linear probing, for fewer than 2^32 positions. The key whose hash is 0 has a slot of its own
// after the others, so no key is reserved.
struct KeyTable {
  static constexpr int64_t kMaxPositions = UINT32_MAX;

  KeySlot* slots = nullptr;
  int64_t capacity = 0;  // Without that one.
  uint64_t salt = 0;

  RIFFLE_HOST_DEVICE int64_t HomeOf(uint64_t hash) const {
    return hash == 0 ? capacity : static_cast<int64_t>(MultiplyHigh(hash, capacity));
  }
  RIFFLE_HOST_DEVICE int64_t After(int64_t slot) const {
    return slot + 1 == capacity ? 0 : slot + 1;
  }

  // Finds or takes a hash's slot, from any number of threads. Null if the table is full.
  RIFFLE_HOST_DEVICE KeySlot* Claim(uint64_t hash) const {
    const int64_t home = HomeOf(hash);
    int64_t slot = home;
    do {
      if (TryClaim(slots[slot].hash, hash)) return &slots[slot];
      slot = After(slot);
    } while (slot != home);
    return nullptr;
  }

  // The first position of a hash's key, or `missing`. The table is not full.
  RIFFLE_HOST_DEVICE int64_t Find(uint64_t hash, int64_t missing) const {
    for (int64_t slot = HomeOf(hash);; slot = After(slot)) {
      const KeySlot seen = slots[slot];
      if (seen.not_first == 0) return missing;
      if (seen.hash == hash) return uint32_t{~seen.not_first};
    }
  }

  // Whether the place now holds this hash.
  RIFFLE_HOST_DEVICE static bool TryClaim(uint64_t& place, uint64_t hash) {
#ifdef __CUDA_ARCH__
    uint64_t seen = place;  // If it is stale it is 0, and the atomic says what is there.
    if (seen == 0) seen = atomicCAS(reinterpret_cast<unsigned long long*>(&place), 0, hash);
#else
    const std::atomic_ref shared(place);
    uint64_t seen = shared.load(std::memory_order_relaxed);
    if (seen == 0) shared.compare_exchange_strong(seen, hash, std::memory_order_relaxed);
#endif
    return seen == 0 || seen == hash;
  }
};

// Some elements, and the table of their keys or of others'.
struct Hashing {
  const void* elements = nullptr;
  Dtype dtype = Dtype::kInt64;
  int64_t count = 0;
  KeyTable table;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_KEY_TABLE_H_
