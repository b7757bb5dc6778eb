// Elementwise modes on the CPU. A tile that fits the cache is decoded, mapped and encoded, each by
// loops that the compiler vectorises.

#include "engine/cpu/map.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"
#include "proto/bytes.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kTile = 512;

// With room for a code on either side.
template <class T>
using Tile = std::array<T, kTile + 2>;

// Returns where in the tile the codes from `at` on start.
const int32_t* Unpack(const void* codes, int bits, bool is_signed, int64_t at, int64_t length,
                      Tile<int32_t>& tile) {
  if (bits == 32) return static_cast<const int32_t*>(codes) + at;
  const auto* __restrict bytes = static_cast<const uint8_t*>(codes) + at * bits / 8;
  int32_t* __restrict to = tile.data();
  if (bits == 8) {
    for (int64_t i = 0; i < length; ++i) to[i] = CodeAt(bytes, 8, is_signed, i);
    return to;
  }
  for (int64_t i = 0; i < (at % 2 + length + 1) / 2; ++i) {
    to[2 * i] = CodeAt(bytes + i, 4, is_signed, 0);
    to[2 * i + 1] = CodeAt(bytes + i, 4, is_signed, 1);
  }
  return to + at % 2;
}

// Calls visit(i, scale, zero point) for each i below `length`, for the elements from `at` on.
template <class Visitor>
void WithScales(const Side& side, int64_t at, int64_t length, Visitor visit) {
  Tile<int32_t> tile;
  for (int64_t i = 0; i < length;) {
    const Stretch stretch = side.grouping.From(at + i);
    const int64_t end = i + std::min(stretch.length, length - i);
    if (stretch.advances) {
      const float* scales = side.scales + stretch.at;
      const int32_t* zeros = Unpack(side.zero_points, side.zero_point_bits(), side.type.least < 0,
                                    stretch.at, end - i, tile);
      for (int64_t j = 0; j < end - i; ++j) visit(i + j, scales[j], zeros[j]);
    } else {
      const float scale = side.scales[stretch.at];
      const int32_t zero = side.ZeroPointAt(stretch.at);
      for (int64_t j = i; j < end; ++j) visit(j, scale, zero);
    }
    i = end;
  }
}

// Returns the operand's numbers for some of the result's positions: in `numbers`, or in place.
RIFFLE_VECTORISED const float* Decode(const Side& side, int64_t begin, int64_t length,
                                      float* __restrict numbers) {
  for (int64_t done = 0; done < length;) {
    const Stretch stretch = side.broadcast.From(begin + done);
    const int64_t now = std::min(stretch.length, length - done);
    const int64_t distinct = stretch.advances ? now : 1;
    float* __restrict to = numbers + done;
    if (side.type.is_float) {
      const float* from = static_cast<const float*>(side.codes) + stretch.at;
      if (distinct == length) return from;
      std::copy_n(from, distinct, to);
    } else {
      Tile<int32_t> tile;
      const int32_t* codes =
          Unpack(side.codes, side.type.bits, side.type.least < 0, stretch.at, distinct, tile);
      WithScales(side, stretch.at, distinct, [=](int64_t i, float scale, int32_t zero) {
        to[i] = Dequantize(codes[i], scale, zero);
      });
    }
    std::fill(to + distinct, to + now, to[0]);
    done += now;
  }
  return numbers;
}

RIFFLE_VECTORISED void Compute(Mode mode, const std::array<const float*, 3> operands,
                               int64_t length, float* __restrict to) {
  WithMode(mode, [=](auto function) {
    for (int64_t i = 0; i < length; ++i)
      to[i] = function(operands[0][i], operands[1][i], operands[2][i]);
  });
}

RIFFLE_VECTORISED void Encode(const Side& side, bool rounds_away, const float* __restrict numbers,
                              int64_t begin, int64_t length) {
  auto* __restrict bytes = static_cast<uint8_t*>(side.codes) + begin * side.type.bits / 8;
  auto* __restrict words = reinterpret_cast<uint32_t*>(bytes);
  const CodeType type = side.type;
  if (type.is_float) {
    for (int64_t i = 0; i < length; ++i) words[i] = ResultBits(numbers[i]);
    return;
  }
  if (type.bits == 32) {
    return WithScales(side, begin, length, [=](int64_t i, float scale, int32_t zero) {
      words[i] = Quantize<int64_t>(numbers[i], scale, zero, type, rounds_away);
    });
  }
  Tile<int32_t> codes;
  const auto quantize = [&](auto away) {
    WithScales(side, begin, length, [&](int64_t i, float scale, int32_t zero) {
      codes[i] = Quantize<int32_t>(numbers[i], scale, zero, type, away);
    });
  };
  rounds_away ? quantize(std::true_type()) : quantize(std::false_type());
  if (type.bits == 8) {
    for (int64_t i = 0; i < length; ++i) bytes[i] = static_cast<uint8_t>(codes[i]);
    return;
  }
  codes[length] = 0;
  for (int64_t i = 0; i < (length + 1) / 2; ++i)
    bytes[i] = static_cast<uint8_t>((codes[2 * i] & 15) | codes[2 * i + 1] << 4);
}

}  // namespace

void Map(const Mapping& mapping, int64_t grain) {
  const Side& result = mapping.result;
  ParallelFor(CeilDiv(result.count, kTile), grain / kTile, [&](int64_t tile, int64_t end) {
    alignas(64) std::array<std::array<float, kTile>, 4> numbers;
    for (; tile < end; ++tile) {
      const int64_t begin = tile * kTile;
      const int64_t length = std::min(kTile, result.count - begin);
      std::array<const float*, 3> operands{};
      for (int i = 0; i < 3; ++i)
        operands[i] = i < mapping.operand_count
                          ? Decode(mapping.operands[i], begin, length, numbers[i].data())
                          : operands[0];
      const float* results = operands[0];
      if (mapping.mode != mode_identity) {
        Compute(mapping.mode, operands, length, numbers[3].data());
        results = numbers[3].data();
      }
      Encode(result, mapping.rounds_away, results, begin, length);
    }
  });
  const int64_t packed = CeilDiv(result.count * result.type.bits, 8);
  if (!result.type.is_float)
    std::memset(static_cast<std::byte*>(result.codes) + packed, 0, RoundUp(packed, 16) - packed);
}

}  // namespace riffle::engine::cpu
