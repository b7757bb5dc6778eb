// A codec says how stored items become keys, and keys become words (see WordLayout). Kernels are
// written once over codecs, and so work alike on a tensor's elements, on keys and on words.

#ifndef RIFFLE_ENGINE_CUDA_WORDS_CODEC_CUH_
#define RIFFLE_ENGINE_CUDA_WORDS_CODEC_CUH_

#include <cstdint>

#include "engine/cuda/words/word_size.h"
#include "engine/numeric/key_order.h"
#include "engine/tuning.h"

namespace riffle::engine::cuda {

// The same order as KeyEncoder<uint32_t> gives with NaNs last, in half the instructions. Adding
// zero turns -0.0 into +0.0, and every NaN into 0x7fffffff, whose key is the greatest.
struct Float32Encoder {
  using Bits = uint32_t;
  using Key = uint32_t;

  __device__ Key operator()(Bits bits) const { return KeyOf(Directed(bits)); }

  // A minimum of floats passes over NaNs, and leaves only one number to encode.
  __device__ Key Best(const uint4& four) const {
    return KeyOf(fminf(fminf(Directed(four.x), Directed(four.y)),
                       fminf(Directed(four.z), Directed(four.w))));
  }

  __device__ bool IsAmbiguous(Key key) const { return key == 0x80000000U || key == 0xffffffffU; }
  __device__ Bits Decode(Key key) const {
    const Bits directed = key ^ (~static_cast<int>(key) >> 31 | 0x80000000U);
    return directed ^ (__float_as_uint(direction) & 0x80000000U);
  }

  __device__ float Directed(Bits bits) const {
    return __fmaf_rn(__uint_as_float(bits), direction, 0.0F);
  }
  __device__ static Key KeyOf(float number) {
    const int bits = __float_as_int(number);
    return bits ^ (bits >> 31 | 0x80000000U);
  }

  float direction;  // 1, or -1 for descending.
};

// For items that are keys already.
template <class KeyType>
struct IdentityEncoder {
  using Bits = KeyType;
  using Key = KeyType;

  __device__ Key operator()(Bits bits) const { return bits; }
};

template <class Word>
using PositionFor = std::conditional_t<sizeof(Word) == 8, uint32_t, uint64_t>;

template <class Encoder, class WordType>
struct KeyCodec {
  using Position = PositionFor<WordType>;
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  using Word = WordType;

  Encoder encode;
  WordLayout<Word> layout;

  __device__ Word Pack(Key key, Position position) const { return layout.Pack(key, position); }
  __device__ Key KeyOf(Word word) const { return static_cast<Key>(layout.KeyOf(word)); }
  __device__ Word FirstWordOf(Key key) const { return layout.Pack(key, 0); }
  __device__ Word LastWordOf(Key key) const { return FirstWordOf(key) | layout.position_mask(); }
  // Among items with the word's key, the last position that is not after the word.
  __device__ int64_t LastTieOf(Word word) const { return layout.PositionOf(word); }
};

// For items that are words already.
template <class WordType>
struct WordCodec {
  using Position = PositionFor<WordType>;
  using Bits = WordType;
  using Key = WordType;
  using Word = WordType;

  IdentityEncoder<Word> encode;

  __device__ Word Pack(Key key, Position /*position*/) const { return key; }
  __device__ Key KeyOf(Word word) const { return word; }
  __device__ Word FirstWordOf(Key key) const { return key; }
  __device__ Word LastWordOf(Key key) const { return key; }
  __device__ int64_t LastTieOf(Word /*word*/) const { return INT64_MAX; }
};

// The one place where a dtype becomes a type.
template <class Visitor>
decltype(auto) WithEncoder(KeyOrder order, Visitor&& visit) {
  if (order.dtype == Dtype::kFloat32 && !order.nans_first) {
    return visit(Float32Encoder{order.descending ? -1.0F : 1.0F});
  }
  return WithUnsigned(WidthOf(order.dtype),
                      [&]<class Bits>(Bits) { return visit(KeyEncoder<Bits>(order)); });
}

template <class Visitor>
decltype(auto) WithCodec(KeyOrder order, int64_t max_length, const Tuning& tuning,
                         Visitor&& visit) {
  const int position_bits = PositionBits(max_length);
  if (!FitsNarrowWord(order.dtype, max_length, tuning)) {
    return WithUnsigned(WidthOf(order.dtype), [&]<class Bits>(Bits) {
      return visit(KeyCodec<KeyEncoder<Bits>, uint128_t>{KeyEncoder<Bits>(order), {position_bits}});
    });
  }
  return WithEncoder(order, [&]<class Encoder>(Encoder encode) {
    using Word = std::conditional_t<sizeof(typename Encoder::Bits) == 8, uint128_t, uint64_t>;
    return visit(KeyCodec<Encoder, Word>{encode, {position_bits}});
  });
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_WORDS_CODEC_CUH_
