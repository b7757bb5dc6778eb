// Elementwise jobs whose rows and scales' elements are whole runs. Finding a run's codes and scales
// is then a few 32-bit multiplications, and all its reads are in flight at once.
//
// Traffic: each operand and the result once.

#include <optional>

#include "engine/cuda/quantized/numbers.cuh"
#include "engine/cuda/quantized/paths.h"

namespace riffle::engine::cuda {
namespace {

constexpr int64_t kEndless = INT32_MAX;

// As `Divisor`, for numbers below 2^31.
struct ShortDivisor {
  ShortDivisor(int64_t divisor = 1)  // NOLINT(google-explicit-constructor)
      : value(std::min(divisor, kEndless)),
        shift(31 + BitWidth(value - 1)),
        factor(CeilDiv(int64_t{1} << shift, value)) {}

  __device__ uint32_t Into(uint32_t number) const { return uint64_t{number} * factor >> shift; }
  __device__ uint32_t Remainder(uint32_t number) const { return number - Into(number) * value; }

  uint32_t value;
  int shift;
  uint32_t factor;
};

// From a run's number to a run of items if it `advances`, or else to one item.
struct RunMap {
  __device__ uint32_t operator()(uint32_t run) const {
    if (stride == 0 && width.value == kEndless) return run;
    if (width.value == 1 && period.value == kEndless) return repeats.Into(run) * stride;
    return period.Remainder(repeats.Into(run)) * stride + width.Remainder(run);
  }

  bool advances = false;
  ShortDivisor width;
  uint32_t stride = 0;
  ShortDivisor repeats;
  ShortDivisor period = kEndless;
};

std::optional<RunMap> RunMapOf(const Broadcast& broadcast, int run) {
  const auto length = [&](int d) {
    return d < broadcast.rank ? broadcast.lengths[d].value() : kEndless;
  };
  if (broadcast.rank <= 1) return RunMap{broadcast.advances(), broadcast.advances() ? kEndless : 1};
  if (length(0) % run != 0 || broadcast.rank > (broadcast.advances() ? 4 : 3)) return std::nullopt;
  const int64_t runs = length(0) / run;
  // Dimensions that broadcast and that do not take turns.
  if (!broadcast.advances()) return RunMap{false, 1, 1, runs, length(1)};
  return RunMap{true, runs, static_cast<uint32_t>(runs), runs * length(1), length(2)};
}

std::optional<RunMap> RunMapOf(const Side& side, int run) {
  const Grouping& grouping = side.grouping;
  if (grouping.kind == Grouping::kWhole) return RunMap{};
  const int64_t length = grouping.length.value();
  const int64_t inner = grouping.inner.value();
  const int64_t block = grouping.block.value();
  if (grouping.kind == Grouping::kRuns && block % run == 0) return RunMap{false, 1, 1, block / run};
  if (grouping.kind == Grouping::kSlices && inner % run == 0)
    return RunMap{false, 1, 1, inner / run, length};
  if (grouping.kind == Grouping::kSlices && inner == 1 && length % run == 0)
    return RunMap{true, length / run};
  if (grouping.kind == Grouping::kBlocks && inner % run == 0 &&
      (length % block == 0 || length * inner == side.count))
    return RunMap{true, inner / run, static_cast<uint32_t>(inner / run), block * inner / run};
  return std::nullopt;
}

template <int kOperands, int kRun>
struct MapAligned : RunsKernel<kOperands, kRun> {
  using Base = RunsKernel<kOperands, kRun>;
  using Run = Numbers<kRun, /*kAligned=*/true>;

  Mapping job;
  std::array<RunMap, kOperands> codes;
  std::array<RunMap, kOperands> scales;  // From an operand's own runs.
  RunMap result_scales;
  uint32_t runs;

  __device__ static void Fetch(const Side& side, const RunMap& map, uint32_t run,
                               typename Run::Scales& to) {
    if (side.type.is_float) return;
    to.Fetch(side, int64_t{map(run)} * (map.advances ? kRun : 1), map.advances);
  }

  __device__ void operator()() const {
    uint32_t run = blockIdx.x * Base::kTurns * Base::kMaxThreads + threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < Base::kTurns && run < runs; ++turn, run += Base::kMaxThreads) {
      Run numbers[kOperands];
      typename Run::Scales own[kOperands + 1];
#pragma unroll
      for (int i = 0; i < kOperands; ++i) {
        const Side& side = job.operands[i];
        const uint32_t at = codes[i](run);
        if (codes[i].advances) {
          if (kRun == 4 && side.type.bits < 32) PrefetchAhead(side, int64_t{at} * kRun);
          numbers[i].Fetch(side, int64_t{at} * kRun);
          Fetch(side, scales[i], at, own[i]);
        } else {
          numbers[i].Fill(side.NumberAt(at));
        }
      }
      Fetch(job.result, result_scales, run, own[kOperands]);
#pragma unroll
      for (int i = 0; i < kOperands; ++i) {
        if (codes[i].advances) numbers[i].Decode(job.operands[i], own[i]);
      }
      ApplyMode<kOperands>(job.mode, numbers);
      numbers[0].Encode(job.result, own[kOperands], job.rounds_away);
      numbers[0].Store(job.result, run);
    }
  }
};

}  // namespace

bool MapIfAligned(Queue& queue, const Mapping& mapping) {
  return WithRunShape(mapping, [&](auto operands, auto run) {
    using Kernel = MapAligned<operands, run>;
    const int64_t runs = CeilDiv(mapping.result.count, run);
    bool aligned = runs < kEndless;
    const auto take = [&](const std::optional<RunMap>& map) {
      aligned &= map.has_value();
      return map.value_or(RunMap{});
    };
    if (!aligned) return false;
    Kernel kernel{
        {}, mapping, {}, {}, take(RunMapOf(mapping.result, run)), static_cast<uint32_t>(runs)};
    for (int i = 0; i < operands; ++i) {
      kernel.codes[i] = take(RunMapOf(mapping.operands[i].broadcast, run));
      if (kernel.codes[i].advances) kernel.scales[i] = take(RunMapOf(mapping.operands[i], run));
    }
    if (aligned) Launch(queue, Kernel::GridFor(mapping.result.count), kernel);
    return aligned;
  });
}

}  // namespace riffle::engine::cuda
