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
  using Position = typename Codec::Position;
  static constexpr int kPerVector = kVectorBytes / sizeof(Bits);

  __device__ Items(const Codec& codec, const Bits* items, int64_t length)
      : codec(codec),
        vectors(reinterpret_cast<const uint4*>(items - SkewOf(items))),
        first(SkewOf(items)),
        end(static_cast<Position>(first + length)) {}

  __device__ Position length() const { return end - first; }
  __device__ Position vector_count() const { return (end + kPerVector - 1) / kPerVector; }
  __device__ bool Has(Position position) const { return position - first < length(); }

  __device__ Key KeyIn(const uint4& vector, int i) const {
    Bits items[kPerVector];
    memcpy(items, &vector, sizeof items);
    return codec.encode(items[i]);
  }
  __device__ Key BestIn(const uint4& vector) const {
    if constexpr (requires { codec.encode.Best(vector); }) {
      return codec.encode.Best(vector);
    } else {
      Key best = KeyIn(vector, 0);
#pragma unroll
      for (int i = 1; i < kPerVector; ++i) best = std::min(best, KeyIn(vector, i));
      return best;
    }
  }
  __device__ Key KeyAt(Position position) const {
    return codec.encode(reinterpret_cast<const Bits*>(vectors)[position]);
  }
  __device__ Word WordAt(Position position) const { return codec.Pack(KeyAt(position), position); }

  // Bit i says whether item i of the vector is in the segment.
  __device__ uint32_t ValidIn(Position vector) const {
    if (vector >= vector_count()) return 0;
    const uint32_t before_end =
        (1U << std::min<Position>(end - vector * kPerVector, kPerVector)) - 1;
    return vector == 0 ? before_end >> first << first : before_end;
  }

  Codec codec;
  const uint4* vectors;
  Position first;
  Position end;
};

// The items that one block looks at: all of a segment's, or those of some of its groups.
template <class Codec>
struct BlockItems {
  using Key = typename Codec::Key;
  using Word = typename Codec::Word;
  using Position = typename Codec::Position;
  static constexpr int kPerVector = Items<Codec>::kPerVector;
  static constexpr int kLoads = kPerVector > 8 ? 2 : 4;

  Items<Codec> items;
  // If not null, words whose bits under `group_mask` number groups of 2^group_shift vectors.
  const Word* groups = nullptr;
  uint32_t group_count = 0;
  int group_shift = 0;
  Position group_mask = 0;

  // This thread's part of a range that holds every key, and perhaps some of the neighbours'.
  __device__ Range<Key> KeyRange() const {
    Range<Key> range;
#pragma unroll 2
    for (Position i = Thread(); i < total(); i += Threads()) {
      const uint4 vector = Load(i);
#pragma unroll
      for (int j = 0; j < kPerVector; ++j) range.Add(items.KeyIn(vector, j));
    }
    return range;
  }

  __device__ Position most_items() const { return total() * kPerVector; }

  // Calls visit(word), on some thread, for each item whose word is from `floor` to `ceiling`.
  template <class Visitor>
  __device__ void ForManyBetween(Word floor, Word ceiling, Visitor visit) const {
#pragma unroll 1
    for (Position i = Thread(); i < total(); i += Threads()) {
      const uint4 vector = Load(i);
      const Position at = VectorAt(i);
      const uint32_t valid = items.ValidIn(at);
#pragma unroll
      for (int j = 0; j < kPerVector; ++j) {
        const Word word = items.codec.Pack(items.KeyIn(vector, j), at * kPerVector + j);
        if ((valid >> j & 1) != 0 && word - floor <= ceiling - floor) visit(word);
      }
    }
  }

  // The same where few are: a thread marks likely ones in a tight loop, and then goes back to
  // those.
  template <class Visitor>
  __device__ void ForFewBetween(Word floor, Word ceiling, Visitor visit) const {
    const Key first_key = items.codec.KeyOf(floor);
    const Key key_span = items.codec.KeyOf(ceiling) - first_key;
    const Position total = this->total();
#pragma unroll 1
    for (Position start = Thread(); start < total; start += kLoads * Threads()) {
      uint4 loaded[kLoads];
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        const Position i = start + j * Threads();
        if (i < total) loaded[j] = Load(i);
      }
      uint32_t likely = 0;
#pragma unroll
      for (int j = 0; j < kLoads; ++j) {
        if (start + j * Threads() >= total) break;
#pragma unroll
        for (int i = 0; i < kPerVector; ++i) {
          if (items.KeyIn(loaded[j], i) - first_key <= key_span)
            likely |= 1U << (j * kPerVector + i);
        }
      }
#pragma unroll 1
      while (likely != 0) {
        const uint32_t bit = 31 - __clz(static_cast<int>(likely));
        likely ^= 1U << bit;
        const Position position =
            VectorAt(start + bit / kPerVector * Threads()) * kPerVector + bit % kPerVector;
        if (!items.Has(position)) continue;
        const Word word = items.WordAt(position);
        if (word >= floor && word <= ceiling) visit(word);
      }
    }
  }

 private:
  __device__ Position total() const {
    return groups == nullptr ? items.vector_count() : Position{group_count} << group_shift;
  }
  // The last group may be short.
  __device__ uint4 Load(Position i) const {
    return items.vectors[std::min(VectorAt(i), items.vector_count() - 1)];
  }
  __device__ Position VectorAt(Position i) const {
    if (groups == nullptr) return i;
    const auto group = static_cast<Position>(groups[static_cast<uint32_t>(i >> group_shift)]);
    return (group & group_mask) << group_shift | (i & ((Position{1} << group_shift) - 1));
  }
};

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_ITEMS_CUH_
