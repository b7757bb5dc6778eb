// With one scale a tensor, and codes of one width, a mode is a function of at most 16 bits. A table
// of it in shared memory turns 16 bytes of each operand into 16 of the result, whatever the mode.
// An operand of one element is part of the table.
//
// Traffic: each operand and the result once.

#include <span>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/quantized/paths.h"
#include "engine/cuda/quantized/words.cuh"
#include "engine/cuda/warp.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

// An entry's number has the first varying operand's code lowest.
struct FillTable {
  Mapping job;
  bool in_pairs;  // Whether an entry is for both codes of a byte.
  uint8_t* table;

  __device__ void operator()(int64_t entry) const {
    const auto number = static_cast<uint32_t>(entry);
    table[entry] = in_pairs ? CodeFor(number) | CodeFor(number >> 4) << 4 : CodeFor(number);
  }

  __device__ uint32_t CodeFor(uint32_t codes) const {
    const Side& result = job.result;
    float x[3] = {};
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      if (i >= job.operand_count) break;
      const Side& side = job.operands[i];
      if (side.count == 1) {
        x[i] = side.NumberAt(0);
        continue;
      }
      const auto code = static_cast<int32_t>((codes - side.type.least) % (1U << side.type.bits)) +
                        side.type.least;
      x[i] = Dequantize(code, side.scales[0], side.ZeroPointAt(0));
      codes >>= side.type.bits;
    }
    WithMode(job.mode, [&](auto function) { x[0] = function(x[0], x[1], x[2]); });
    return Quantize<int32_t>(x[0], result.scales[0], result.ZeroPointAt(0), result.type,
                             job.rounds_away) &
           ((1 << result.type.bits) - 1);
  }
};

template <int kBits, int kOperands>
struct LookUpRuns {
  static constexpr int kRun = 128 / kBits;
  static constexpr int kEntries = std::max(1 << kBits * kOperands, 256);
  static constexpr int kMaxThreads = kEntries > 4096 ? 512 : 256;
  static constexpr int kMinBlocks = 1536 / kMaxThreads;
  using Run = Words<kBits, kRun>;

  std::array<Side, kOperands> operands;
  Side result;
  const uint4* table;
  int turns;

  __device__ void operator()() const {
    for (int i = Thread(); i < kEntries / 16; i += kMaxThreads) SharedMemory<uint4>()[i] = table[i];
    __syncthreads();
    int64_t run = int64_t{blockIdx.x} * turns * kMaxThreads + Thread();
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn, run += kMaxThreads) {
      if (run * kRun >= result.count) return;
      Run codes[kOperands];
      Stretch firsts[kOperands];
#pragma unroll
      for (int i = 0; i < kOperands; ++i) {
        firsts[i] = operands[i].broadcast.From(run * kRun);
        codes[i] = Piece(operands[i], firsts[i], 0);
      }
#pragma unroll
      for (int i = 0; i < kOperands; ++i) {
        if (firsts[i].length < kRun)
          AddPieces(operands[i], run * kRun, static_cast<int>(firsts[i].length), codes[i]);
      }
      __syncwarp();
      Run mapped;
#pragma unroll
      for (int w = 0; w < Run::kCount; ++w)
        mapped.words[w] =
            LookUp(codes[0].words[w], codes[1 % kOperands].words[w], codes[2 % kOperands].words[w]);
      mapped.Store(result, run);
    }
  }

  __device__ static Run Piece(const Side& side, Stretch stretch, int first) {
    return stretch.advances ? Run::From(side.codes, side.count, stretch.at - first)
                            : Run::Filled(side.codes, stretch.at);
  }

  __device__ void AddPieces(const Side& side, int64_t begin, int done, Run& codes) const {
#pragma unroll 1
    while (done < kRun && begin + done < result.count) {
      const Stretch stretch = side.broadcast.From(begin + done);
      codes.ReplaceFrom(done, Piece(side, stretch, done));
      done += static_cast<int>(min(stretch.length, int64_t{kRun}));
    }
  }

  // The entries whose numbers have a byte of `low` under the same byte of `high`, as a word's
  // bytes.
  template <bool kHasHigh>
  __device__ static uint32_t Entries(uint32_t low, uint32_t high) {
    uint32_t word = 0;
#pragma unroll
    for (int b = 0; b < 4; ++b) {
      const uint32_t entry = kHasHigh ? __byte_perm(low, high, 0x40 + 0x11 * b) & 0xffff
                                      : __byte_perm(low, 0, 0x4440 + b);
      word += SharedMemory<uint8_t>()[entry] << 8 * b;
    }
    return word;
  }

  __device__ static uint32_t LookUp(uint32_t x, uint32_t y, uint32_t z) {
    constexpr uint32_t kLow = 0x0f0f0f0f;
    if constexpr (kOperands == 1 || kBits == 8) {
      return Entries<kOperands == 2>(x, y);
    } else {
      return Entries<kOperands == 3>((x & kLow) | (y << 4 & ~kLow), z & kLow) +
             16 * Entries<kOperands == 3>((x >> 4 & kLow) | (y & ~kLow), z >> 4 & kLow);
    }
  }
};

// False if the job is too small for its table, or the table too large for the card.
template <int kBits, int kOperands>
absl::StatusOr<bool> MapByTable(Queue& queue, const Mapping& mapping,
                                const std::array<Side, 3>& varying) {
  using Kernel = LookUpRuns<kBits, kOperands>;
  if (mapping.result.count < Kernel::kEntries * queue.tuning().cuda.elements_an_entry ||
      Kernel::kEntries > queue.hardware().shared_bytes)
    return false;
  ASSIGN_OR_RETURN(const Buffer table, queue.workspace().Allocate(Kernel::kEntries));
  LaunchRange(queue, Kernel::kEntries,
              FillTable{mapping, kBits == 4 && kOperands == 1, table->data<uint8_t>()});
  const int64_t steps = CeilDiv(mapping.result.count, Kernel::kRun * Kernel::kMaxThreads);
  // Enough turns to pay for a block's copy of the table.
  const auto turns = static_cast<int>(std::clamp<int64_t>(
      steps / (3 * queue.hardware().multiprocessors), 1, 2 + Kernel::kEntries / 2048));
  Kernel kernel{.result = mapping.result, .table = table->data<uint4>(), .turns = turns};
  std::copy_n(varying.begin(), kOperands, kernel.operands.begin());
  Launch(queue, {CeilDiv(steps, turns), Kernel::kMaxThreads, Kernel::kEntries}, kernel);
  return true;
}

}  // namespace

absl::StatusOr<bool> MapIfTabular(Queue& queue, const Mapping& mapping) {
  const int bits = mapping.result.type.bits;
  if (bits == 32 || mapping.result.grouping.kind != Grouping::kWhole) return false;
  std::array<Side, 3> varying;
  int count = 0;
  for (const Side& side : std::span(mapping.operands).first(mapping.operand_count)) {
    if (side.count == 1) continue;
    if (side.type.bits != bits || side.grouping.kind != Grouping::kWhole) return false;
    varying[count++] = side;
  }
  if (count == 1) return (bits == 4 ? MapByTable<4, 1> : MapByTable<8, 1>)(queue, mapping, varying);
  if (count == 2) return (bits == 4 ? MapByTable<4, 2> : MapByTable<8, 2>)(queue, mapping, varying);
  if (count == 3 && bits == 4) return MapByTable<4, 3>(queue, mapping, varying);
  return false;
}

}  // namespace riffle::engine::cuda
