// Hash tables on the CPU. Hashes are made a block at a time, so that slots can be fetched ahead.

#include "engine/cpu/hash.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/synchronization/mutex.h"
#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBlock = 1024;
constexpr size_t kLookAhead = 24;
// Each thread of a tally reads every element, so more than this would only compete for memory.
constexpr int kMostTallyThreads = 8;

template <class Bits>
RIFFLE_VECTORISED void HashBlock(KeyReader<Bits> keys, uint64_t salt, int64_t begin,
                                 std::span<uint64_t> hashes) {
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = Scramble(keys[begin + i], salt);
}

// Calls visit(hashes, position of the first), until it returns false.
template <class Visitor>
void ForEachBlock(const Hashing& hashing, int64_t begin, int64_t end, Visitor visit) {
  std::array<uint64_t, kBlock> block;
  for (; begin < end; begin += kBlock) {
    const std::span hashes(block.data(), std::min(kBlock, end - begin));
    WithUnsigned(WidthOf(hashing.dtype), [&]<class Bits>(Bits) {
      HashBlock(KeyReader<Bits>(hashing.elements, hashing.dtype), hashing.table.salt, begin,
                hashes);
    });
    if (!visit(hashes, begin)) return;
  }
}

// A share is a range of hashes. Only its own thread counts a key, so counting needs no atomics.
void TallyShare(const Hashing& hashing, uint64_t share, uint64_t shares) {
  const KeyTable table = hashing.table;
  ForEachBlock(hashing, 0, hashing.count, [&](std::span<uint64_t> hashes, int64_t begin) {
    std::array<uint32_t, kBlock> positions;
    size_t mine = 0;
    for (size_t i = 0; i < hashes.size(); ++i) {
      const uint64_t hash = hashes[i];
      hashes[mine] = hash;
      positions[mine] = begin + i;
      mine += MultiplyHigh(hash, shares) == share ? 1 : 0;
    }
    for (size_t i = 0; i < mine; ++i) {
      const uint32_t ahead = table.HomeOf(hashes[std::min(i + kLookAhead, mine - 1)]);
      __builtin_prefetch(&table.hashes[ahead]);
      if (table.counts != nullptr) __builtin_prefetch(&table.counts[ahead]);
      // Positions come in order, so the one that claims a slot is its key's first.
      uint32_t slot = table.HomeOf(hashes[i]);
      if (!table.Claim(slot, hashes[i], positions[i])) {
        std::atomic_ref(*table.overflowed) = 1;
        return false;
      }
      if (table.counts != nullptr) ++table.counts[slot];
      if (hashing.slots != nullptr) hashing.slots[positions[i]] = slot;
    }
    return true;
  });
}

}  // namespace

int64_t EstimateDistinct(const Hashing& hashing, int64_t grain) {
  Sketch whole;
  whole.least.fill(UINT32_MAX);
  absl::Mutex mutex;
  ParallelFor(hashing.count, 4 * grain, [&](int64_t begin, int64_t end) {
    Sketch part;
    part.least.fill(UINT32_MAX);
    ForEachBlock(hashing, begin, end, [&](std::span<const uint64_t> hashes, int64_t) {
      for (const uint64_t hash : hashes) {
        uint32_t& least = part.least[Sketch::IndexOf(hash)];
        if (Sketch::DrawOf(hash) < least) [[unlikely]]
          least = Sketch::DrawOf(hash);
      }
      return true;
    });
    const absl::MutexLock lock(&mutex);
    std::ranges::transform(whole.least, part.least, whole.least.begin(), std::ranges::min);
  });
  return whole.Estimate();
}

void Tally(const Hashing& hashing, int64_t grain) {
  const int64_t shares =
      std::clamp<int64_t>(hashing.count / grain, 1, std::min(Workers(), kMostTallyThreads));
  ParallelFor(shares, 1, [&](int64_t share, int64_t end) {
    for (; share < end; ++share) TallyShare(hashing, share, shares);
  });
}

}  // namespace riffle::engine::cpu
