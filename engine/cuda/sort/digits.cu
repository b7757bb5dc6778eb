// One stable pass of a radix sort, on a byte of the key. For keys of a byte or two that is less
// work than sampling. Each block counts the digits in its stripe of a segment; a running sum turns
// the counts into places; and each block then moves its stripe, a tile at a time.
//
// Traffic: two reads and a write.

#include "engine/cuda/primitives.h"
#include "engine/cuda/sort/tiles.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;

template <class Encoder, class Position>
struct DigitPass {
  using Segment = SortSegment<Encoder, Position>;

  BatchSort job;
  Encoder encode;
  int shift;
  uint32_t stripes;  // For each segment.
  uint32_t stripe_length;
  int64_t* counts;  // By segment, digit and stripe.

  __device__ Segment segment() const { return {job, encode, blockIdx.x / stripes}; }
  __device__ Position StripeBegin() const { return Position{blockIdx.x % stripes} * stripe_length; }
  __device__ int64_t FirstCount() const {
    return int64_t{blockIdx.x / stripes} * kDigits * stripes;
  }
  __device__ int64_t CountOf(int digit) const {
    return FirstCount() + int64_t{digit} * stripes + blockIdx.x % stripes;
  }
  __device__ uint32_t DigitOf(typename Encoder::Bits bits) const {
    return encode(bits) >> shift & (kDigits - 1);
  }

  template <class Visitor>
  __device__ void ForEachTile(const Segment& segment, bool with_positions, Visitor visit) const {
    const Position end = std::min<Position>(StripeBegin() + stripe_length, segment.length());
#pragma unroll 1
    for (Position start = StripeBegin(); start < end; start += kMoveTile) {
      WithTile(segment, start, with_positions, visit);
    }
  }
};

template <class Pass>
struct CountDigits {
  static constexpr int kMaxThreads = kMoveThreads;
  static constexpr int kMinBlocks = 3;

  Pass pass;

  __device__ void operator()() const {
    __shared__ uint32_t counts[kDigits];
    if (Thread() < kDigits) counts[Thread()] = 0;
    __syncthreads();
    pass.ForEachTile(pass.segment(), /*with_positions=*/false, [&](const auto& part) {
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e) {
        if (part.Has(e)) atomicAdd(&counts[pass.DigitOf(part.bits[e])], 1);
      }
    });
    __syncthreads();
    if (Thread() < kDigits) pass.counts[pass.CountOf(Thread())] = counts[Thread()];
  }
};

// The lanes that have this lane's digit.
__device__ unsigned LanesWithDigit(uint32_t digit) {
  unsigned lanes = kAllLanes;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const bool set = (digit & 1U << bit) != 0;
    const unsigned with_bit = __ballot_sync(kAllLanes, set);
    lanes &= set ? with_bit : ~with_bit;
  }
  return lanes;
}

template <class Pass>
struct MoveByDigit {
  using Position = typename Pass::Segment::Position;
  static constexpr int kMaxThreads = kMoveThreads;
  static constexpr int kWarps = kMoveThreads / kWarp;

  Pass pass;
  Pairs to;

  __device__ int64_t SumBefore(int64_t count) const {
    return count == 0 ? 0 : pass.counts[count - 1];
  }

  __device__ void operator()() const {
    __shared__ alignas(uint4) uint16_t counts[kWarps][kDigits];
    const auto segment = pass.segment();
    // Where this thread's digit goes next.
    Position place =
        Thread() < kDigits ? SumBefore(pass.CountOf(Thread())) - SumBefore(pass.FirstCount()) : 0;
    pass.ForEachTile(segment, to.positions.data != nullptr, [&](const auto& part) {
      uint16_t* my_counts = counts[Warp()];
      uint32_t tags[kEntriesAThread];  // A digit, with a place among the warp's above.
      RankInWarp(part, my_counts, tags);
      __syncthreads();

      uint32_t total = 0;
      for (int warp = 0; warp < kWarps && Thread() < kDigits; ++warp)
        total += counts[warp][Thread()];
      uint32_t start = BlockSumBefore(total);
      if (Thread() < kDigits) {
        part.Shifts()[Thread()] = place - start;
        place += total;
#pragma unroll
        for (auto& row : counts) {
          const uint32_t count = row[Thread()];
          row[Thread()] = start;
          start += count;
        }
      }
      __syncthreads();
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e)
        part.Stage(e, my_counts[tags[e] & 0xffff] + (tags[e] >> 16), tags[e], to);
      __syncthreads();
      part.Write(to, segment.begin());
    });
  }

  template <class Part>
  __device__ void RankInWarp(const Part& part, uint16_t* counts, uint32_t* tags) const {
    reinterpret_cast<uint4*>(counts)[Lane()] = {};
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      // Missing elements go last.
      const uint32_t digit = part.Has(e) ? pass.DigitOf(part.bits[e]) : kDigits - 1;
      const unsigned peers = LanesWithDigit(digit);
      __syncwarp();
      const uint32_t rank = counts[digit] + CountBeforeLane(peers);
      __syncwarp();
      if (peers >> Lane() == 1) counts[digit] = rank + 1;
      tags[e] = digit | rank << 16;
    }
  }
};

template <class Encoder, class Position>
absl::Status MoveWith(Queue& queue, DigitPass<Encoder, Position> pass, const Pairs& to) {
  using Pass = DigitPass<Encoder, Position>;
  const auto& [count, max_length, segments] = pass.job.batch;
  // Long stripes mean fewer counts.
  pass.stripe_length = kMoveTile * RoundsFor(queue, count * max_length / kMoveTile, 8);
  pass.stripes = CeilDiv(max_length, pass.stripe_length);
  const int64_t blocks = count * pass.stripes;
  ASSIGN_OR_RETURN(const Buffer counts, queue.workspace().AllocateArray<int64_t>(blocks * kDigits));
  pass.counts = counts->data<int64_t>();
  Launch(queue, {blocks, kMoveThreads}, CountDigits<Pass>{pass});
  RETURN_IF_ERROR(RunningSum(queue, pass.counts, blocks * kDigits));
  Launch(queue, {blocks, kMoveThreads, MoveSharedBytes<typename Pass::Segment>(to)},
         MoveByDigit<Pass>{pass, to});
  return queue.status();
}

}  // namespace

absl::Status SortByByte(Queue& queue, const BatchSort& job, int byte, const Pairs& to) {
  return WithSortTypes(job, [&]<class Encoder, class Position>(Encoder encode, Position) {
    if constexpr (sizeof(typename Encoder::Bits) <= 2) {
      return MoveWith(queue, DigitPass<Encoder, Position>{job, encode, byte * kDigitBits}, to);
    } else {
      return absl::InternalError("wide keys are not sorted by bytes");
    }
  });
}

}  // namespace riffle::engine::cuda
