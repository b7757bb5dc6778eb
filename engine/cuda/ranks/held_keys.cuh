// A stretch of a list in a warp's registers.

#ifndef RIFFLE_ENGINE_CUDA_RANKS_HELD_KEYS_CUH_
#define RIFFLE_ENGINE_CUDA_RANKS_HELD_KEYS_CUH_

#include <cstdint>
#include <limits>

#include "engine/cuda/warp.cuh"
#include "engine/numeric/ranking.h"

namespace riffle::engine::cuda {

template <class Key>
inline constexpr int kKeysALane = sizeof(Key) == 8 ? 16 : 32;

template <class Encoder>
struct KeyList {
  using Key = typename Encoder::Key;
  // NaNs have this key, if the dtype has any.
  static constexpr Key kTop = std::numeric_limits<typename Encoder::Bits>::max();

  Encoder encode;
  const typename Encoder::Bits* items;
  int64_t length;

  __device__ Key operator[](int64_t i) const { return encode(items[i]); }
};

template <class Encoder>
__device__ KeyList<Encoder> KeysOf(const Ranking& ranking, int64_t segment, Encoder encode) {
  const auto* items = static_cast<const typename Encoder::Bits*>(ranking.elements.data);
  return {encode, items + ranking.segments.BeginOf(segment), ranking.segments.LengthOf(segment)};
}

// Past the list's end the keys are the top one, which moves no real key's rank.
template <class Encoder>
struct HeldKeys {
  using Key = typename Encoder::Key;
  static constexpr Key kTop = KeyList<Encoder>::kTop;
  static constexpr int kEach = kKeysALane<Key>;
  static constexpr int kStretch = kEach * kWarp;
  static constexpr uint32_t kAll = ~0U >> (32 - kEach);

  __device__ HeldKeys(const KeyList<Encoder>& list, int64_t begin) {
    const auto* mine = list.items + begin + Lane();
    if (begin + kStretch <= list.length) {
#pragma unroll
      for (int j = 0; j < kEach; ++j) keys[j] = ReadOnce(mine + j * kWarp);
#pragma unroll
      for (Key& key : keys) key = list.encode(key);
    } else {
      const int left = static_cast<int>(max(list.length - begin, int64_t{0})) - Lane();
#pragma unroll
      for (int j = 0; j < kEach; ++j) keys[j] = j * kWarp < left ? mine[j * kWarp] : 0;
#pragma unroll
      for (int j = 0; j < kEach; ++j) keys[j] = j * kWarp < left ? list.encode(keys[j]) : kTop;
    }
  }

  template <class Visitor>
  __device__ void ForEach(Visitor visit) const {
#pragma unroll
    for (const Key key : keys) visit(key);
  }

  // Bit j says whether key j is above the bound. A sum's carry is shifted in: two instructions a
  // key.
  __device__ uint32_t Above(Key bound) const {
    uint32_t mask = 0;
#pragma unroll
    for (int j = kEach - 1; j >= 0; --j) {
      if constexpr (sizeof(Key) == 4) {  // NOLINT(bugprone-branch-clone): the assembly differs.
        asm("{.reg .u32 t; add.cc.u32 t, %1, %2; addc.u32 %0, %0, %0;}"
            : "+r"(mask)
            : "r"(keys[j]), "r"(~bound));
      } else {
        asm("{.reg .u64 t; add.cc.u64 t, %1, %2; addc.u32 %0, %0, %0;}"
            : "+r"(mask)
            : "l"(keys[j]), "l"(~bound));
      }
    }
    return mask;
  }
  __device__ uint32_t AtLeast(Key bound) const { return bound == 0 ? kAll : Above(bound - 1); }

  // Stores the keys that have a bit in the mask: a few to this lane's place, or many to the warp's.
  __device__ void Store(uint32_t mask, Key* to) const {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      if ((mask >> j & 1) != 0) *to++ = keys[j];
    }
  }
  __device__ void StoreTogether(uint32_t mask, Key* to) const {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const uint32_t lanes = __ballot_sync(kAllLanes, mask >> j & 1);
      if ((mask >> j & 1) != 0) to[CountBeforeLane(lanes)] = keys[j];
      to += __popc(lanes);
    }
  }

  Key keys[kEach];
};

// A list of any length, which a block reads again for each visit.
template <class Encoder>
struct StreamedKeys {
  using Key = typename Encoder::Key;
  static constexpr Key kTop = KeyList<Encoder>::kTop;

  KeyList<Encoder> list;

  template <class Visitor>
  __device__ void ForEach(Visitor visit) const {
#pragma unroll 8
    for (int64_t i = Thread(); i < list.length; i += Threads()) visit(list[i]);
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_RANKS_HELD_KEYS_CUH_
