// Selection from short segments, within a warp. Both kernels read the input once, and take the same
// time whatever it holds.

#include <bit>

#include "engine/cuda/launch.cuh"
#include "engine/cuda/select/paths.h"
#include "engine/cuda/warp.cuh"
#include "engine/cuda/words/codec.cuh"

namespace riffle::engine::cuda {
namespace {

// Each thread holds one element, and counts those of its segment that come before it.
template <class Encoder>
struct CountRanks {
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  static constexpr int kMaxThreads = 256;

  BatchSelection job;
  Encoder encode;
  int lane_bits;  // A segment has 2^lane_bits lanes.

  __device__ void operator()() const {
    const int lanes = 1 << lane_bits;
    const int64_t i = (int64_t{blockIdx.x} * kMaxThreads + Thread()) >> lane_bits;
    const int position = Thread() & (lanes - 1);
    const Share share = i < job.batch.count ? job.ShareAt(i) : Share{};
    const bool real = position < share.length;
    // A missing element ties with the worst key at most, and loses by its position.
    const Key key =
        real ? encode(static_cast<const Bits*>(job.selection.keys)[share.begin + position])
             : kGreatest<Key>;
    int rank = 0;
    for (int other = 0; other < static_cast<int>(job.batch.max_length); ++other) {
      const Key other_key = __shfl_sync(kAllLanes, key, other, lanes);
      rank += other_key < key || (other_key == key && other < position);
    }
    const bool selected = rank < share.k && real;
    if (job.selection.wanted == Wanted::kAllByPosition) {
      const unsigned segment_lanes = __ballot_sync(kAllLanes, selected) >> (Lane() - position);
      rank = __popc(segment_lanes & ((1U << position) - 1));
    }
    if (selected) job.selection.EmitRank<Bits>(share, rank, position);
  }
};

// A two-level tournament. Lane g knows the best key of the g-th run of kGroup elements. In each of
// k rounds the warp finds the best group, then the winner within it, and that group's next best.
template <class Encoder, int kGroup>
struct Tournament {
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  static constexpr int kMaxThreads = 128;
  static constexpr int kWarps = kMaxThreads / kWarp;
  // One key of padding in 32 keeps the groups in different banks.
  static constexpr int kSlots = kGroup * (kWarp + 1);

  BatchSelection job;
  Encoder encode;

  __device__ static int StartOf(int group) { return group * kGroup + group * kGroup / kWarp; }

  __device__ void operator()() const {
    const int64_t i = int64_t{blockIdx.x} * kWarps + Warp();
    if (i >= job.batch.count) return;
    const Share share = job.ShareAt(i);
    const Bits* elements = static_cast<const Bits*>(job.selection.keys) + share.begin;
    const auto length = static_cast<int>(share.length);
    const auto k = static_cast<int>(share.k);
    Key* keys = SharedMemory<Key>() + Warp() * kSlots;
    Stage(elements, length, keys);

    Key group_best = kGreatest<Key>;
#pragma unroll
    for (int j = 0; j < kGroup; ++j) group_best = min(group_best, keys[StartOf(Lane()) + j]);
    __syncwarp();

    int position = 0;  // Of the element whose rank is this lane's number.
    int rank = 0;
    for (; rank < k; ++rank) {
      const Key best = WarpMin(group_best);
      if (best == kGreatest<Key>) break;
      const int group = FirstLane(group_best == best);
      Key* slot = keys + StartOf(group) + Lane();
      Key key = Lane() < kGroup ? *slot : kGreatest<Key>;
      const int winner = FirstLane(key == best);
      if (Lane() == winner) *slot = key = kGreatest<Key>;
      const Key next_best = WarpMin(key);
      if (Lane() == group) group_best = next_best;
      if (Lane() == rank) position = group * kGroup + winner;
    }
    if (rank < k) position = AddWorstKeys(elements, length, rank, k, position);

    rank = Lane();
    if (job.selection.wanted == Wanted::kAllByPosition) {
      rank = 0;
      for (int j = 0; j < k; ++j) rank += __shfl_sync(kAllLanes, position, j) < position;
    }
    if (Lane() < k) job.selection.EmitRank<Bits>(share, rank, position);
  }

  __device__ void Stage(const Bits* elements, int length, Key* keys) const {
    Bits loaded[kGroup]{};
    const int left = length - Lane();
#pragma unroll
    for (int j = 0; j < kGroup; ++j) {
      if (j * kWarp < left) loaded[j] = elements[j * kWarp + Lane()];
    }
#pragma unroll
    for (int j = 0; j < kGroup; ++j) {
      keys[j * (kWarp + 1) + Lane()] = j * kWarp < left ? encode(loaded[j]) : kGreatest<Key>;
    }
    __syncwarp();
  }

  // The greatest key marks an element as taken or missing, so real ones that have it are left to
  // the end, and found in the input. They come in the order of their positions.
  __device__ int AddWorstKeys(const Bits* elements, int length, int rank, int k,
                              int position) const {
    for (int start = 0; rank < k; start += kWarp) {
      const int at = start + Lane();
      unsigned worst =
          __ballot_sync(kAllLanes, at < length && encode(elements[at]) == kGreatest<Key>);
      for (; worst != 0 && rank < k; worst &= worst - 1, ++rank) {
        if (Lane() == rank) position = start + __ffs(static_cast<int>(worst)) - 1;
      }
    }
    return position;
  }
};

template <int kGroup, class Encoder>
void LaunchTournament(Queue& queue, const BatchSelection& job, Encoder encode) {
  if constexpr (kGroup < kWarp) {
    if (job.batch.max_length > kGroup * kWarp)
      return LaunchTournament<2 * kGroup>(queue, job, encode);
  }
  using Kernel = Tournament<Encoder, kGroup>;
  Launch(queue,
         {CeilDiv(job.batch.count, Kernel::kWarps), Kernel::kMaxThreads,
          Kernel::kWarps * Kernel::kSlots * sizeof(typename Encoder::Key)},
         Kernel{job, encode});
}

}  // namespace

void SelectByThreads(Queue& queue, const BatchSelection& job) {
  const auto lane_bits = static_cast<int>(std::bit_width<uint64_t>(job.batch.max_length - 1));
  WithEncoder(job.selection.order, [&]<class Encoder>(Encoder encode) {
    using Kernel = CountRanks<Encoder>;
    Launch(queue, {CeilDiv(job.batch.count << lane_bits, Kernel::kMaxThreads), Kernel::kMaxThreads},
           Kernel{job, encode, lane_bits});
  });
}

void SelectByWarps(Queue& queue, const BatchSelection& job) {
  WithEncoder(job.selection.order, [&](auto encode) { LaunchTournament<4>(queue, job, encode); });
}

}  // namespace riffle::engine::cuda
