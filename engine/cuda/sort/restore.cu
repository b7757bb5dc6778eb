// Floats that are sorted without their positions come out with the right keys, but every zero and
// every NaN alike. Those two runs are filled in again from the input, in its order: a warp counts
// them in each stripe, a running sum gives their places, and stripes that have any are read again.
//
// Traffic: one read, and another where there are zeros or NaNs.

#include "engine/cuda/primitives.h"
#include "engine/cuda/sort/entries.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kStripe = 8192;
constexpr int kThreads = 256;

// What is counted in each stripe.
enum Tally : uint8_t { kBeforeZero, kZeros, kNans, kTallies };

template <class Encoder, class Position, bool kRestore>
struct ScanStripes {
  using Bits = typename Encoder::Bits;
  using Segment = SortSegment<Encoder, Position>;
  static constexpr int kMaxThreads = kThreads;
  static constexpr int kMinBlocks = kRestore ? 4 : 6;
  static constexpr typename Encoder::Key kZeroKey = KeyEncoder<Bits>::kSignBit;

  BatchSort job;
  Encoder encode;
  uint32_t stripes;  // For each segment.
  int64_t* counts;   // By segment, tally and stripe.

  __device__ void operator()() const {
    const int64_t warp = int64_t{blockIdx.x} * (kThreads / kWarp) + Warp();
    const int64_t number = Divide(warp, stripes);
    if (number >= job.batch.count) return;
    const auto stripe = static_cast<uint32_t>(warp - number * stripes);
    const Segment segment(job, encode, number);
    if constexpr (kRestore) {
      Restore(segment, number * kTallies * stripes, stripe);
    } else {
      Count(segment, number * kTallies * stripes, stripe);
    }
  }

  // Calls visit(bits, before_zero, zero, nan) on the whole warp, for 32 elements at a time.
  template <class Visitor>
  __device__ void ForEach(const Segment& segment, uint32_t stripe, Visitor visit) const {
    const auto nan_key = job.sorting.order.nans_first ? 0 : KeyEncoder<Bits>::kAllBits;
    const Position end = std::min<Position>((Position{stripe} + 1) * kStripe, segment.length());
#pragma unroll 1
    for (Position start = Position{stripe} * kStripe; start < end;
         start += kWarp * kEntriesAThread) {
      const auto step = [&]<bool kWhole>(std::bool_constant<kWhole>) {
        Bits bits[kEntriesAThread];
        segment.template Load<kWhole>(start + Lane(), /*with_positions=*/false, bits, nullptr);
#pragma unroll
        for (int e = 0; e < kEntriesAThread; ++e) {
          // A missing element gets a key that is not counted.
          const auto key =
              kWhole || start + Lane() + e * kWarp < end ? encode(bits[e]) : kZeroKey + 1;
          visit(bits[e], key < kZeroKey, key == kZeroKey, key == nan_key);
        }
      };
      if (end - start >= kWarp * kEntriesAThread) {
        step(std::true_type());
      } else {
        step(std::false_type());
      }
    }
  }

  __device__ void Count(const Segment& segment, int64_t first, uint32_t stripe) const {
    uint32_t tallies[kTallies]{};
    ForEach(segment, stripe, [&](Bits, bool before_zero, bool zero, bool nan) {
      tallies[kBeforeZero] += before_zero;
      tallies[kZeros] += zero;
      tallies[kNans] += nan;
    });
#pragma unroll
    for (int tally = 0; tally < kTallies; ++tally) {
      const uint32_t sum = WarpSum(tallies[tally]);
      if (Lane() == 0) counts[first + int64_t{tally} * stripes + stripe] = sum;
    }
  }

  __device__ void Restore(const Segment& segment, int64_t first, uint32_t stripe) const {
    const auto sum_before = [&](int tally, uint32_t i) {
      const int64_t count = first + int64_t{tally} * stripes + i;
      return count == 0 ? 0 : counts[count - 1];
    };
    if (sum_before(kZeros, stripe) == sum_before(kZeros, stripe + 1) &&
        sum_before(kNans, stripe) == sum_before(kNans, stripe + 1)) {
      return;
    }
    Bits* values = static_cast<Bits*>(job.sorting.values) + segment.begin();
    Bits* zeros = values + (sum_before(kZeros, stripe) - sum_before(kBeforeZero, 0));
    Bits* nans =
        job.sorting.order.nans_first
            ? values + (sum_before(kNans, stripe) - sum_before(kNans, 0))
            : values + segment.length() - (sum_before(kNans, stripes) - sum_before(kNans, stripe));
    const auto append = [](Bits*& run, Bits bits, bool belongs) {
      const unsigned lanes = __ballot_sync(kAllLanes, belongs);
      if (belongs) run[CountBeforeLane(lanes)] = bits;
      run += __popc(lanes);
    };
    ForEach(segment, stripe, [&](Bits bits, bool, bool zero, bool nan) {
      append(zeros, bits, zero);
      append(nans, bits, nan);
    });
  }
};

}  // namespace

absl::Status RestoreZerosAndNans(Queue& queue, const BatchSort& job) {
  const auto stripes = static_cast<uint32_t>(CeilDiv(job.batch.max_length, kStripe));
  const int64_t warps = job.batch.count * stripes;
  ASSIGN_OR_RETURN(const Buffer buffer, queue.workspace().AllocateArray<int64_t>(warps * kTallies));
  auto* counts = buffer->data<int64_t>();
  const Grid grid{CeilDiv(warps * kWarp, kThreads), kThreads};
  return WithSortTypes(job, [&]<class Encoder, class Position>(Encoder encode, Position) {
    Launch(queue, grid, ScanStripes<Encoder, Position, false>{job, encode, stripes, counts});
    RETURN_IF_ERROR(RunningSum(queue, counts, warps * kTallies));
    Launch(queue, grid, ScanStripes<Encoder, Position, true>{job, encode, stripes, counts});
    return queue.status();
  });
}

}  // namespace riffle::engine::cuda
