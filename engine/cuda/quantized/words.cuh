// A thread's run of items of 4, 8 or 32 bits, as words in registers.

#ifndef RIFFLE_ENGINE_CUDA_QUANTIZED_WORDS_CUH_
#define RIFFLE_ENGINE_CUDA_QUANTIZED_WORDS_CUH_

#include <cstdint>

#include "engine/numeric/mapping.h"

namespace riffle::engine::cuda {

template <int kBits, int kItems>
struct Words {
  static constexpr int kCount = (kBits * kItems + 31) / 32;
  static constexpr uint32_t kItemMask = ~0U >> (32 - kBits);
  // Times an item, a word that is full of it.
  static constexpr uint32_t kSpread = ~0U / kItemMask;

  // The items from `at` on, of an array of `count` that starts at a multiple of four bytes. Those
  // outside it are unspecified. With kAligned, `at` is a multiple of kItems and the array is
  // padded.
  template <bool kAligned = false>
  __device__ static Words From(const void* array, int64_t count, int64_t at) {
    const auto* source = static_cast<const uint32_t*>(array);
    const int64_t first = at * kBits >> 5;
    const int shift = static_cast<int>(at & 31) * kBits & 31;
    Words run;
    if constexpr (kAligned && kBits * kItems == 16) {
      run.words[0] = static_cast<const uint16_t*>(array)[at / kItems];
    } else if (!kAligned && (at < 0 || at + kItems > count)) [[unlikely]] {
      const int64_t last = (count * kBits - 1) >> 5;
      run.Shift(shift, [&](int w) { return source[min(max(first + w, int64_t{0}), last)]; });
    } else if (kAligned ||
               (shift == 0 && reinterpret_cast<uintptr_t>(source + first) % sizeof(Unit) == 0)) {
#pragma unroll
      for (int w = 0; w < kCount; w += kUnitWords) {
        const Unit unit = *reinterpret_cast<const Unit*>(source + first + w);
        memcpy(&run.words[w], &unit, sizeof unit);
      }
    } else {
      run.Shift(shift,
                [&](int w) { return 32 * w < shift + kBits * kItems ? source[first + w] : 0; });
    }
    return run;
  }

  __device__ static Words Filled(const void* array, int64_t at) {
    Words run;
    const uint32_t word = (CodeAt(array, kBits, false, at) & kItemMask) * kSpread;
#pragma unroll
    for (uint32_t& each : run.words) each = word;
    return run;
  }

  __device__ uint32_t operator[](int item) const {
    return words[item * kBits / 32] >> (item * kBits % 32) & kItemMask;
  }

  // Takes the other's items from `first` on.
  __device__ void ReplaceFrom(int first, const Words& other) {
#pragma unroll
    for (int w = 0; w < kCount; ++w) {
      const uint32_t taken = __funnelshift_lc(0, ~0U, max(first * kBits - 32 * w, 0));
      words[w] = (words[w] & ~taken) | (other.words[w] & taken);
    }
  }

  // As run number `run` of the result, with zeros past its end.
  __device__ void Store(const Side& result, int64_t run) {
    if (const int64_t left = result.count - run * kItems; left < kItems) [[unlikely]]
      ReplaceFrom(static_cast<int>(left), {});
#pragma unroll
    for (int w = 0; w < kCount; w += kUnitWords) {
      Unit unit;
      memcpy(&unit, &words[w], sizeof unit);
      __stcs(reinterpret_cast<Unit*>(static_cast<uint32_t*>(result.codes) + run * kCount + w),
             unit);
    }
  }

  uint32_t words[kCount];

 private:
  static constexpr int kUnitWords = kCount < 4 ? kCount : 4;
  using Unit = std::conditional_t<kUnitWords == 4, uint4,
                                  std::conditional_t<kUnitWords == 2, uint2, uint32_t>>;

  template <class WordAt>
  __device__ void Shift(int shift, WordAt word_at) {
    uint32_t loaded[kCount + 1];
#pragma unroll
    for (int w = 0; w < kCount + (kBits < 32 ? 1 : 0); ++w) loaded[w] = word_at(w);
#pragma unroll
    for (int w = 0; w < kCount; ++w)
      words[w] = kBits < 32 ? __funnelshift_r(loaded[w], loaded[w + 1], shift) : loaded[w];
  }
};

// Asks for the part of a flat operand that blocks about this far ahead will read.
__device__ inline void PrefetchAhead(const Side& side, int64_t at) {
  constexpr int64_t kBytesAhead = 4 << 20;
  const int64_t byte = (at * side.type.bits >> 3) + kBytesAhead;
  if (side.broadcast.is_flat() && byte < side.count * side.type.bits >> 3)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(side.codes) + byte));
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_QUANTIZED_WORDS_CUH_
