// A segment as 16-byte vectors, whatever its alignment.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_ITEMS_CUH_
#define RIFFLE_ENGINE_CUDA_WORDS_ITEMS_CUH_

#include <cstdint>
#include <cstring>

#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/codec.cuh"

namespace riffle::engine::cuda {

// How many items lie between the start of a vector and `items`.
template <class Bits>
__device__ int SkewOf(const Bits* items) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(items) % kVectorBytes / sizeof(Bits));
}

// Positions run from `first` to `end`, counted from the start of the first vector. The items around
// them are read but never used; allocations are padded so that they exist.
template <class CodecType>
struct Items {
  using Codec = CodecType;
  using Bits = typename Codec::Bits;
  using Key = typename Codec::Key;
  using Word = typename Codec::Word;
  static constexpr int kPerVector = kVectorBytes / sizeof(Bits);

  __device__ Items(const Codec& codec, const Bits* items, int64_t length)
      : codec(codec),
        vectors(reinterpret_cast<const uint4*>(items - SkewOf(items))),
        first(SkewOf(items)),
        end(first + length) {}

  __device__ int64_t length() const { return end - first; }
  __device__ int64_t vector_count() const {
    return static_cast<int64_t>(static_cast<uint64_t>(end + kPerVector - 1) / kPerVector);
  }

  __device__ Key KeyIn(const uint4& vector, int i) const {
    Bits items[kPerVector];
    memcpy(items, &vector, sizeof items);
    return codec.encode(items[i]);
  }
  __device__ Key KeyAt(int64_t position) const {
    return codec.encode(reinterpret_cast<const Bits*>(vectors)[position]);
  }
  __device__ Word WordAt(int64_t position) const { return codec.Pack(KeyAt(position), position); }

  // Bit i says whether item i of the vector is in the segment.
  __device__ uint32_t ValidIn(int64_t vector) const {
    const int64_t left = std::min<int64_t>(end - vector * kPerVector, kPerVector);
    const uint32_t before_end = left <= 0 ? 0 : (1U << left) - 1;
    return vector == 0 ? before_end >> first << first : before_end;
  }

  Codec codec;
  const uint4* vectors;
  int first;
  int64_t end;
};

// The items that one block looks at: all of a segment's, or those of some of its groups.
template <class Codec>
struct BlockItems {
  using Key = typename Codec::Key;
  using Word = typename Codec::Word;

  Items<Codec> items;
  // If not null, words whose bits under `group_mask` number groups of 2^group_shift vectors.
  const Word* groups = nullptr;
  int group_count = 0;
  int group_shift = 0;
  uint64_t group_mask = 0;

  // Calls visit(key, word), on some thread, for each item whose word is at most `ceiling`.
  template <class Visitor>
  __device__ void ForEachUpTo(Word ceiling, Visitor visit) const {
    constexpr int kPerVector = Items<Codec>::kPerVector;
    constexpr int kLoads = kPerVector > 4 ? 2 : 4;
    const Key last_key = items.codec.KeyOf(ceiling);
    const int64_t vector_count = items.vector_count();
    const int64_t total = groups == nullptr ? vector_count : group_count << group_shift;
#pragma unroll 1
    for (int64_t start = Thread(); start < total; start += kLoads * Threads()) {
      int64_t at[kLoads];
      uint4 loaded[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        const int64_t i = start + j * Threads();
        at[j] = i < total ? VectorAt(i) : vector_count;
        if (at[j] < vector_count) loaded[j] = items.vectors[at[j]];
      }
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if (at[j] >= vector_count) continue;
        const uint32_t valid = items.ValidIn(at[j]);
#pragma unroll
        for (int i = 0; i < kPerVector; ++i) {
          const Key key = items.KeyIn(loaded[j], i);
          if (key > last_key || (valid >> i & 1) == 0) continue;
          const Word word = items.codec.Pack(key, at[j] * kPerVector | i);
          if (word <= ceiling) visit(key, word);
        }
      }
    }
  }

 private:
  __device__ int64_t VectorAt(int64_t i) const {
    if (groups == nullptr) return i;
    const uint64_t group = static_cast<uint64_t>(groups[static_cast<int>(i) >> group_shift]);
    return static_cast<int64_t>((group & group_mask) << group_shift) |
           (static_cast<int>(i) & ((1 << group_shift) - 1));
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_ITEMS_CUH_
