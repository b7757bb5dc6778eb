// Any elementwise job. A thread decodes a run of each operand into registers, applies the mode, and
// encodes the run. Dtypes, broadcasts and modes are branches that a whole warp takes together, so
// there is one kernel for each number of operands and length of run.
//
// A run that crosses the end of a row or of a scale's elements is put together from pieces.
//
// Traffic: each operand and the result once.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/quantized/paths.h"
#include "engine/cuda/quantized/words.cuh"

namespace riffle::engine::cuda {
namespace {

// Adding this to a small number leaves the nearest integer in the low bits.
constexpr float kRounder = 0x1.8p23F;
constexpr uint32_t kRounderBits = 0x4b400000;

template <int kRun>
struct Numbers {
  // Calls visit(e, scale, zero point) for a run whose first scale is at `at`.
  template <class Visitor>
  __device__ static void WithScales(const Side& side, int64_t at, bool advances, Visitor visit) {
    if (!advances) {
      const float scale = side.scales[at];
      const int32_t zero = side.ZeroPointAt(at);
#pragma unroll
      for (int e = 0; e < kRun; ++e) visit(e, scale, zero);
      return;
    }
    const auto scales = Words<32, kRun>::From(side.scales, side.scale_count, at);
    if (side.type.bits == 32) {
      const auto zeros = Words<32, kRun>::From(side.zero_points, side.scale_count, at);
#pragma unroll
      for (int e = 0; e < kRun; ++e)
        visit(e, __uint_as_float(scales[e]), static_cast<int32_t>(zeros[e]));
      return;
    }
    const auto zeros = Words<8, kRun>::From(side.zero_points, side.scale_count, at);
    const int sign = side.type.least < 0 ? 128 : 0;
#pragma unroll
    for (int e = 0; e < kRun; ++e)
      visit(e, __uint_as_float(scales[e]), static_cast<int>(zeros[e] ^ sign) - sign);
  }

  // Codes less the least one, in the low bits of `kRounder`: no conversion is needed.
  template <int kBits>
  __device__ void LoadNarrow(const Side& side, int64_t at) {
    auto codes = Words<kBits, kRun>::From(side.codes, side.count, at);
#pragma unroll
    for (uint32_t& word : codes.words) word ^= -side.type.least * codes.kSpread;
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      const uint32_t word = codes.words[e * kBits / 32];
      const uint32_t bytes = kBits == 8 ? word : word >> (e % 2 * 4) & 0x0f0f0f0f;
      each[e] = __uint_as_float(__byte_perm(bytes, kRounderBits, 0x7650 + e * kBits / 8 % 4));
    }
  }

  // The numbers from item `first` of the run on, whose position in the result is i. Returns how
  // many of them are right.
  __device__ int64_t LoadPiece(const Side& side, int64_t i, int first) {
    const Stretch codes = side.broadcast.From(i);
    if (!codes.advances) {
      const float number = side.NumberAt(codes.at);
#pragma unroll
      for (float& one : each) one = number;
      return codes.length;
    }
    if (side.type.bits == 4) {
      LoadNarrow<4>(side, codes.at - first);
    } else if (side.type.bits == 8) {
      LoadNarrow<8>(side, codes.at - first);
    } else {
      const auto words = Words<32, kRun>::From(side.codes, side.count, codes.at - first);
      memcpy(each, &words, sizeof each);
      if (side.type.is_float) return codes.length;
    }
    const Stretch scales = side.grouping.From(codes.at);
    const int64_t at = scales.at - (scales.advances ? first : 0);
    if (side.type.bits == 32) {
      WithScales(side, at, scales.advances, [&](int e, float scale, int32_t zero) {
        each[e] = Dequantize(__float_as_int(each[e]), scale, zero);
      });
    } else {
      WithScales(side, at, scales.advances, [&](int e, float scale, int32_t zero) {
        each[e] = (each[e] - __uint_as_float(kRounderBits + zero - side.type.least)) * scale;
      });
    }
    return min(codes.length, scales.length);
  }

  __device__ void Load(const Side& side, int64_t begin, int length) {
    int done = 0;
#pragma unroll 1
    do {
      Numbers piece;
      const int64_t right = piece.LoadPiece(side, begin + done, done);
#pragma unroll
      for (int e = 0; e < kRun; ++e) each[e] = e < done ? each[e] : piece.each[e];
      done += static_cast<int>(min(right, int64_t{kRun}));
    } while (done < length);
    __syncwarp();
  }

  // As `Quantize` for one scale of ordinary size. With the reciprocal rounded correctly, one step
  // of correction gives the true quotient (Brisebarre, Muller and Raina, 2004).
  __device__ void QuantizeQuickly(float scale, int32_t zero, const CodeType& type, bool rounds_away,
                                  uint32_t* codes) const {
    const float reciprocal = __frcp_rn(scale);
    const float least = static_cast<float>(type.least - zero) * scale;
    const float greatest = static_cast<float>(type.greatest - zero) * scale;
    float quotients[kRun];
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      const float x = isnan(each[e]) ? 0 : fminf(fmaxf(each[e], least), greatest);
      const float rough = x * reciprocal;
      quotients[e] = fmaf(fmaf(-rough, scale, x), reciprocal, rough);
    }
    if (rounds_away) {
#pragma unroll
      for (float& quotient : quotients) quotient = RoundAway(quotient);
    }
#pragma unroll
    for (int e = 0; e < kRun; ++e)
      codes[e] = __float_as_uint(quotients[e] + kRounder) + (zero - kRounderBits);
  }

  __device__ void Encode(const Side& result, bool rounds_away, int64_t begin, int length,
                         uint32_t* codes) const {
    using Wide = std::conditional_t<kRun == 4, int64_t, int32_t>;
    int done = 0;
#pragma unroll 1
    do {
      const Stretch scales = result.grouping.From(begin + done);
      uint32_t piece[kRun];
      const float scale = result.scales[scales.at];
      if (kRun > 4 && !scales.advances && scale > 0x1p-60F && scale < 0x1p60F) {
        QuantizeQuickly(scale, result.ZeroPointAt(scales.at), result.type, rounds_away, piece);
      } else {
        WithScales(result, scales.at - (scales.advances ? done : 0), scales.advances,
                   [&](int e, float own, int32_t zero) {
                     piece[e] = Quantize<Wide>(each[e], own, zero, result.type, rounds_away);
                   });
      }
#pragma unroll
      for (int e = 0; e < kRun; ++e) codes[e] = e < done ? codes[e] : piece[e];
      done += static_cast<int>(min(scales.length, int64_t{kRun}));
    } while (done < length);
    __syncwarp();
  }

  float each[kRun];
};

// Runs are of four for a result of 32 bits, and of sixteen otherwise.
template <int kOperands, int kRun>
struct MapRuns {
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = kRun == 4 ? 12 : kOperands == 1 ? 8 : kOperands == 2 ? 6 : 5;

  Mapping job;

  __device__ void operator()() const {
    const Side& result = job.result;
    const int64_t run = int64_t{blockIdx.x} * kMaxThreads + threadIdx.x;
    const int64_t begin = run * kRun;
    if (begin >= result.count) {
      // The codes are padded to sixteen bytes.
      if (result.type.bits == 4 && run % 2 == 1 && begin - kRun < result.count)
        static_cast<uint2*>(result.codes)[run] = {};
      return;
    }
    const auto length = static_cast<int>(min(result.count - begin, int64_t{kRun}));
    Numbers<kRun> numbers[kOperands];
#pragma unroll
    for (int i = 0; i < kOperands; ++i) PrefetchAhead(job.operands[i], begin);
#pragma unroll
    for (int i = 0; i < kOperands; ++i) numbers[i].Load(job.operands[i], begin, length);
    float* x = numbers[0].each;
    WithMode<kOperands>(job.mode, [&](auto function) {
#pragma unroll
      for (int e = 0; e < kRun; ++e)
        x[e] = function(x[e], numbers[1 % kOperands].each[e], numbers[2 % kOperands].each[e]);
    });

    uint32_t codes[kRun];
    if (kRun == 4 && result.type.is_float) {
#pragma unroll
      for (int e = 0; e < kRun; ++e) codes[e] = ResultBits(x[e]);
    } else {
      numbers[0].Encode(result, job.rounds_away, begin, length, codes);
    }
    if constexpr (kRun == 4) {
      Pack<32>(codes).Store(result, run);
    } else if (result.type.bits == 8) {
      Pack<8>(codes).Store(result, run);
    } else {
      Pack<4>(codes).Store(result, run);
    }
  }

  // Sums of codes less the least one need no masks.
  template <int kBits>
  __device__ Words<kBits, kRun> Pack(const uint32_t* codes) const {
    Words<kBits, kRun> packed{};
#pragma unroll
    for (int e = 0; e < kRun; ++e) packed.words[e * kBits / 32] += codes[e] << (e * kBits % 32);
    const uint32_t bias = kBits == 32 ? 0 : -job.result.type.least * packed.kSpread;
#pragma unroll
    for (uint32_t& word : packed.words) word = (word + bias) ^ bias;
    return packed;
  }
};

template <int kOperands, int kRun>
void LaunchRuns(Queue& queue, const Mapping& mapping) {
  using Kernel = MapRuns<kOperands, kRun>;
  Launch(queue, {CeilDiv(mapping.result.count, kRun * Kernel::kMaxThreads), Kernel::kMaxThreads},
         Kernel{mapping});
}

template <int kOperands>
void LaunchFor(Queue& queue, const Mapping& mapping) {
  if (mapping.result.type.bits == 32) return LaunchRuns<kOperands, 4>(queue, mapping);
  LaunchRuns<kOperands, 16>(queue, mapping);
}

}  // namespace

void MapByArithmetic(Queue& queue, const Mapping& mapping) {
  if (mapping.operand_count == 1) return LaunchFor<1>(queue, mapping);
  if (mapping.operand_count == 2) return LaunchFor<2>(queue, mapping);
  LaunchFor<3>(queue, mapping);
}

}  // namespace riffle::engine::cuda
