// A thread's run of numbers in registers, on their way from codes to codes. Dtypes and modes are
// branches that a whole warp takes together, so there is one kernel for each number of operands and
// length of run.
//
// With kAligned, every run starts at a multiple of its length, and can be read whole.

#ifndef RIFFLE_ENGINE_CUDA_QUANTIZED_NUMBERS_CUH_
#define RIFFLE_ENGINE_CUDA_QUANTIZED_NUMBERS_CUH_

#include <type_traits>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/quantized/words.cuh"

namespace riffle::engine::cuda {

// Adding this to a small number leaves the nearest integer in the low bits.
inline constexpr float kRounder = 0x1.8p23F;
inline constexpr uint32_t kRounderBits = 0x4b400000;

// A run's one scale and zero point, or where its own start.
template <int kRun, bool kAligned>
struct RunScales {
  __device__ void Fetch(const Side& side, int64_t first, bool each_has_one) {
    at = first;
    advances = each_has_one;
    if (advances || side.type.is_float) return;
    scale = side.scales[at];
    zero_bits = side.type.bits == 32 ? static_cast<const uint32_t*>(side.zero_points)[at]
                                     : static_cast<const uint8_t*>(side.zero_points)[at];
  }

  // Calls visit(e, scale, zero point).
  template <bool kWideZeros, class Visitor>
  __device__ void ForEach(const Side& side, Visitor visit) const {
    const int sign = !kWideZeros && side.type.least < 0 ? 128 : 0;
    const auto zero_of = [sign](uint32_t bits) { return static_cast<int>(bits ^ sign) - sign; };
    if (!advances) {
#pragma unroll
      for (int e = 0; e < kRun; ++e) visit(e, scale, zero_of(zero_bits));
      return;
    }
    const auto scales = Words<32, kRun>::template From<kAligned>(side.scales, side.scale_count, at);
    const auto zeros = Words < kWideZeros ? 32 : 8,
               kRun > ::template From<kAligned>(side.zero_points, side.scale_count, at);
#pragma unroll
    for (int e = 0; e < kRun; ++e) visit(e, __uint_as_float(scales[e]), zero_of(zeros[e]));
  }

  int64_t at;
  bool advances;
  float scale;
  uint32_t zero_bits;
};

template <int kRun, bool kAligned>
struct Numbers {
  using Scales = RunScales<kRun, kAligned>;

  __device__ void Fill(float number) {
#pragma unroll
    for (float& one : each) one = number;
  }

  // Only starts the reads, so that other operands' can overlap them. `Decode` finishes.
  __device__ void Fetch(const Side& side, int64_t at) {
    const auto fetch = [&]<int kBits>(Words<kBits, kRun> words) {
      words = words.template From<kAligned>(side.codes, side.count, at);
      memcpy(each, &words, sizeof words);
    };
    side.type.bits == 4   ? fetch(Words<4, kRun>())
    : side.type.bits == 8 ? fetch(Words<8, kRun>())
                          : fetch(Words<32, kRun>());
  }

  __device__ void Decode(const Side& side, const Scales& scales) {
    if (side.type.is_float) return;
    if (side.type.bits == 32) {
      return scales.template ForEach<true>(side, [&](int e, float scale, int32_t zero) {
        each[e] = Dequantize(__float_as_int(each[e]), scale, zero);
      });
    }
    side.type.bits == 4 ? Unpack<4>(side) : Unpack<8>(side);
    scales.template ForEach<false>(side, [&](int e, float scale, int32_t zero) {
      each[e] = (each[e] - __uint_as_float(kRounderBits + zero - side.type.least)) * scale;
    });
  }

  // Replaces the numbers by their codes' bits. Runs of four are those of 32-bit results.
  __device__ void Encode(const Side& result, const Scales& scales, bool rounds_away) {
    if constexpr (kRun == 4) {
      if (result.type.is_float) {
#pragma unroll
        for (float& one : each) one = __uint_as_float(ResultBits(one));
        return;
      }
      scales.template ForEach<true>(result, [&](int e, float scale, int32_t zero) {
        each[e] = __int_as_float(Quantize<int64_t>(each[e], scale, zero, result.type, rounds_away));
      });
    } else {
      const auto encode = [&](auto away) {
        scales.template ForEach<false>(result, [&](int e, float scale, int32_t zero) {
          each[e] = __int_as_float(QuantizeNarrow(each[e], scale, zero, result.type, away));
        });
      };
      rounds_away ? encode(std::true_type()) : encode(std::false_type());
    }
  }

  // After `Encode`, as run number `run` of the result.
  __device__ void Store(const Side& result, int64_t run) const {
    if constexpr (kRun == 4) {
      Pack<32>(result).Store(result, run);
    } else if (result.type.bits == 8) {
      Pack<8>(result).Store(result, run);
    } else {
      Pack<4>(result).Store(result, run);
      // The codes are padded to sixteen bytes.
      if (run % 2 == 0 && (run + 1) * kRun >= result.count)
        static_cast<uint2*>(result.codes)[run + 1] = {};
    }
  }

  float each[kRun];

 private:
  // To codes less the least one, in the low bits of `kRounder`: no conversion is needed.
  template <int kBits>
  __device__ void Unpack(const Side& side) {
    Words<kBits, kRun> codes;
    memcpy(&codes, each, sizeof codes);
#pragma unroll
    for (uint32_t& word : codes.words) word ^= -side.type.least * codes.kSpread;
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      const uint32_t word = codes.words[e * kBits / 32];
      const uint32_t bytes = kBits == 8 ? word : word >> (e % 2 * 4) & 0x0f0f0f0f;
      each[e] = __uint_as_float(__byte_perm(bytes, kRounderBits, 0x7650 + e * kBits / 8 % 4));
    }
  }

  // As `Quantize`. This is the division that the compiler makes, without its test for operands that
  // are far from 1: a power of two brings the scale near, and the number is held to the codes'
  // range. For one scale, all but five instructions are shared by the run.
  __device__ static int32_t QuantizeNarrow(float x, float scale, int32_t zero, const CodeType& type,
                                           bool rounds_away) {
    const float shift = scale < 0x1p-40F ? 0x1p90F : scale > 0x1p60F ? 0x1p-68F : 1;
    scale *= shift;
    float reciprocal = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(scale));
    reciprocal = fmaf(fmaf(-scale, reciprocal, 1), reciprocal, reciprocal);
    const float origin = __uint_as_float(kRounderBits + zero);
    const float least = (__uint_as_float(kRounderBits + type.least) - origin) * scale;
    const float greatest = (__uint_as_float(kRounderBits + type.greatest) - origin) * scale;
    x = isnan(x) ? 0 : fminf(fmaxf(x * shift, least), greatest);
    const float rough = x * reciprocal;
    const float quotient = fmaf(fmaf(-rough, scale, x), reciprocal, rough);
    return static_cast<int32_t>(
               __float_as_uint((rounds_away ? RoundAway(quotient) : quotient) + kRounder) -
               kRounderBits) +
           zero;
  }

  // Sums of codes less the least one need no masks.
  template <int kBits>
  __device__ Words<kBits, kRun> Pack(const Side& result) const {
    Words<kBits, kRun> packed{};
#pragma unroll
    for (int e = 0; e < kRun; ++e)
      packed.words[e * kBits / 32] += __float_as_uint(each[e]) << (e * kBits % 32);
    const uint32_t bias = kBits == 32 ? 0 : -result.type.least * packed.kSpread;
#pragma unroll
    for (uint32_t& word : packed.words) word = (word + bias) ^ bias;
    return packed;
  }
};

// Leaves the results in the first operand's place.
template <int kOperands, class Run>
__device__ void ApplyMode(Mode mode, Run* operands) {
  WithMode<kOperands>(mode, [&](auto function) {
#pragma unroll
    for (int e = 0; e < sizeof(Run::each) / sizeof(float); ++e) {
      operands[0].each[e] = function(operands[0].each[e], operands[1 % kOperands].each[e],
                                     operands[2 % kOperands].each[e]);
    }
  });
}

// Each thread takes several runs, since blocks cannot start as fast as they would end.
template <int kOperands, int kRun>
struct RunsKernel {
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = kRun == 4        ? (kOperands == 1 ? 12 : 8)
                                    : kOperands == 1 ? 8
                                    : kOperands == 2 ? 6
                                                     : 5;
  static constexpr int kTurns = kRun == 4 ? 8 : 4;

  static Grid GridFor(int64_t count) {
    return {CeilDiv(count, kRun * kMaxThreads * kTurns), kMaxThreads};
  }
};

// Calls visit(operands, run length), both as constants.
template <class Visitor>
decltype(auto) WithRunShape(const Mapping& mapping, Visitor visit) {
  const auto with = [&](auto operands) {
    if (mapping.result.type.bits == 32) return visit(operands, std::integral_constant<int, 4>());
    return visit(operands, std::integral_constant<int, 16>());
  };
  if (mapping.operand_count == 1) return with(std::integral_constant<int, 1>());
  if (mapping.operand_count == 2) return with(std::integral_constant<int, 2>());
  return with(std::integral_constant<int, 3>());
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_QUANTIZED_NUMBERS_CUH_
