// Floats that are sorted without their positions come out with the right keys, but every zero and
// every NaN alike. Those two runs are filled in again from the input, in its order: a warp counts
// them in each stripe, a running sum gives their places, and the warp copies them.
//
// Traffic: two reads of the parts of the input that have zeros or NaNs.

#include "engine/cuda/primitives.h"
#include "engine/cuda/sort/entries.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kStep = AmbiguityMarks::kLength;
constexpr int kThreads = 256;

// What is counted in each stripe.
enum Tally : uint8_t { kZeros, kNans, kTallies };

template <class Encoder, class Position, bool kRestore>
struct ScanStripes {
  using Bits = typename Encoder::Bits;
  using Segment = SortSegment<Encoder, Position>;
  static constexpr int kMaxThreads = kThreads;
  static constexpr typename Encoder::Key kZeroKey = KeyEncoder<Bits>::kSignBit;

  BatchSort job;
  Encoder encode;
  AmbiguityMarks ambiguous;
  uint32_t steps;    // In a stripe; at most 32.
  uint32_t stripes;  // For each segment.
  int64_t* counts;   // By segment, tally and stripe.

  struct Stripe {
    const Segment& segment;
    uint32_t number;
    int64_t first_count;  // Its segment's.
    uint32_t marked_steps;
  };

  __device__ void operator()() const {
    const int64_t warp = int64_t{blockIdx.x} * (kThreads / kWarp) + Warp();
    const int64_t number = Divide(warp, stripes);
    if (number >= job.batch.count) return;
    const Segment segment(job, encode, number);
    const auto within = static_cast<uint32_t>(warp - number * stripes);
    const int64_t step = int64_t{within} * steps + Lane();
    const bool is_marked = Lane() < steps && step * kStep < segment.length() &&
                           ambiguous.marks[number * ambiguous.stride + step] != 0;
    const Stripe stripe{segment, within, number * kTallies * stripes,
                        __ballot_sync(kAllLanes, is_marked)};
    if constexpr (kRestore) {
      if (stripe.marked_steps != 0) Restore(stripe);
    } else {
      Count(stripe);
    }
  }

  // Calls visit(bits, zero, nan) on the whole warp, for 32 elements at a time.
  template <class Visitor>
  __device__ void ForEach(const Stripe& stripe, Visitor visit) const {
    const auto nan_key = job.sorting.order.nans_first ? 0 : KeyEncoder<Bits>::kAllBits;
#pragma unroll 1
    for (uint32_t left = stripe.marked_steps; left != 0; left &= left - 1) {
      const Position step = Position{stripe.number} * steps + __ffs(static_cast<int>(left)) - 1;
      const Position first = step * kStep + Lane();
      Bits bits[kEntriesAThread];
      stripe.segment.template Load</*kWhole=*/false>(first, /*with_positions=*/false, bits,
                                                     nullptr);
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e) {
        const auto key = encode(bits[e]);
        visit(bits[e], key == kZeroKey && first + e * kWarp < stripe.segment.length(),
              key == nan_key);
      }
    }
  }

  __device__ void Count(const Stripe& stripe) const {
    uint32_t tallies[kTallies]{};
    ForEach(stripe, [&](Bits, bool zero, bool nan) {
      tallies[kZeros] += zero;
      tallies[kNans] += nan;
    });
#pragma unroll
    for (int tally = 0; tally < kTallies; ++tally) {
      const uint32_t sum = WarpSum(tallies[tally]);
      if (Lane() == 0) counts[stripe.first_count + int64_t{tally} * stripes + stripe.number] = sum;
    }
  }

  __device__ void Restore(const Stripe& stripe) const {
    const auto sum_before = [&](int tally, uint32_t i) {
      const int64_t count = stripe.first_count + int64_t{tally} * stripes + i;
      return count == 0 ? 0 : counts[count - 1];
    };
    const auto before_stripe = [&](int tally, uint32_t i) {
      return sum_before(tally, i) - sum_before(tally, 0);
    };
    const int64_t nan_count = before_stripe(kNans, stripes);
    const int64_t number_count = stripe.segment.length() - nan_count;
    const bool nans_first = job.sorting.order.nans_first;
    Bits* values = static_cast<Bits*>(job.sorting.values) + stripe.segment.begin();
    Bits* numbers = values + (nans_first ? nan_count : 0);
    Bits* nans = values + (nans_first ? 0 : number_count) + before_stripe(kNans, stripe.number);
    // Other warps may be changing zeros, but only into zeros.
    Bits* zeros =
        numbers + before_stripe(kZeros, stripe.number) +
        WarpCountLeading(number_count, [&](int64_t i) { return encode(numbers[i]) < kZeroKey; });
    const auto append = [](Bits*& run, Bits bits, bool belongs) {
      const unsigned lanes = __ballot_sync(kAllLanes, belongs);
      if (belongs) run[CountBeforeLane(lanes)] = bits;
      run += __popc(lanes);
    };
    ForEach(stripe, [&](Bits bits, bool zero, bool nan) {
      append(zeros, bits, zero);
      append(nans, bits, nan);
    });
  }
};

}  // namespace

absl::Status RestoreZerosAndNans(Queue& queue, const BatchSort& job, AmbiguityMarks ambiguous) {
  const uint32_t steps = RoundsFor(queue, job.batch.count * ambiguous.stride, kWarp);
  const auto stripes = static_cast<uint32_t>(CeilDiv(ambiguous.stride, steps));
  const int64_t warps = job.batch.count * stripes;
  ASSIGN_OR_RETURN(const Buffer buffer, queue.workspace().AllocateArray<int64_t>(warps * kTallies));
  auto* counts = buffer->data<int64_t>();
  const Grid grid{CeilDiv(warps * kWarp, kThreads), kThreads};
  return WithSortTypes(job, [&]<class Encoder, class Position>(Encoder encode, Position) {
    Launch(queue, grid,
           ScanStripes<Encoder, Position, false>{job, encode, ambiguous, steps, stripes, counts});
    RETURN_IF_ERROR(RunningSum(queue, counts, warps * kTallies));
    Launch(queue, grid,
           ScanStripes<Encoder, Position, true>{job, encode, ambiguous, steps, stripes, counts});
    return queue.status();
  });
}

}  // namespace riffle::engine::cuda
