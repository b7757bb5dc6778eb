// Any elementwise job. A run that crosses the end of a row, or of a scale's elements, is put
// together from pieces.
//
// Traffic: each operand and the result once.

#include "engine/cuda/quantized/numbers.cuh"
#include "engine/cuda/quantized/paths.h"

namespace riffle::engine::cuda {
namespace {

template <int kOperands, int kRun>
struct MapPieces : RunsKernel<kOperands, kRun> {
  using Base = RunsKernel<kOperands, kRun>;
  using Run = Numbers<kRun, /*kAligned=*/false>;
  static constexpr int kMinBlocks = kRun == 4 ? Base::kMinBlocks : 4;

  Mapping job;

  __device__ void operator()() const {
    int64_t run = int64_t{blockIdx.x} * Base::kTurns * Base::kMaxThreads + threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < Base::kTurns; ++turn, run += Base::kMaxThreads) {
      const int64_t begin = run * kRun;
      if (begin >= job.result.count) return;
      Run numbers[kOperands];
#pragma unroll
      for (int i = 0; i < kOperands; ++i) {
        PrefetchAhead(job.operands[i], begin);
        numbers[i] = Join(begin, [&](Run& piece, int first) {
          return Load(job.operands[i], begin, first, piece);
        });
      }
      ApplyMode<kOperands>(job.mode, numbers);
      Join(begin, [&](Run& piece, int first) {
        const Stretch stretch = job.result.grouping.From(begin + first);
        piece = numbers[0];
        piece.Encode(job.result, ScalesOf(job.result, stretch, first), job.rounds_away);
        return stretch.length;
      }).Store(job.result, run);
    }
  }

  // make(piece, first) fills a run, and says how much of it is right from `first` on.
  template <class Make>
  __device__ Run Join(int64_t begin, Make make) const {
    const auto length = static_cast<int>(min(job.result.count - begin, int64_t{kRun}));
    Run whole;
    int done = 0;
#pragma unroll 1
    do {
      Run piece;
      const int64_t right = make(piece, done);
#pragma unroll
      for (int e = 0; e < kRun; ++e) whole.each[e] = e < done ? whole.each[e] : piece.each[e];
      done += static_cast<int>(min(right, int64_t{kRun}));
    } while (done < length);
    __syncwarp();
    return whole;
  }

  __device__ static typename Run::Scales ScalesOf(const Side& side, Stretch stretch, int first) {
    typename Run::Scales scales;
    scales.Fetch(side, stretch.at - (stretch.advances ? first : 0), stretch.advances);
    return scales;
  }

  __device__ static int64_t Load(const Side& side, int64_t begin, int first, Run& piece) {
    const Stretch codes = side.broadcast.From(begin + first);
    if (!codes.advances) {
      piece.Fill(side.NumberAt(codes.at));
      return codes.length;
    }
    piece.Fetch(side, codes.at - first);
    const Stretch scales = side.grouping.From(codes.at);
    piece.Decode(side, ScalesOf(side, scales, first));
    return min(codes.length, scales.length);
  }
};

}  // namespace

void MapByPieces(Queue& queue, const Mapping& mapping) {
  WithRunShape(mapping, [&](auto operands, auto run) {
    using Kernel = MapPieces<operands, run>;
    Launch(queue, Kernel::GridFor(mapping.result.count), Kernel{{}, mapping});
  });
}

}  // namespace riffle::engine::cuda
