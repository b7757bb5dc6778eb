// Selection from short segments, within a warp. Both kernels read the input once, and take the same
// time whatever it holds.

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

// A two-level tournament for each team of lanes. Member g knows the best key of the g-th run of
// kGroup elements. In each of k rounds the team finds the best group, then the winner within it,
// and that group's next best.
template <class Encoder, int kLanes, int kGroup>
struct Tournament {
  using Bits = typename Encoder::Bits;
  using Key = typename Encoder::Key;
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = sizeof(Key) * kGroup <= 128 ? 8 : 4;
  static constexpr int kTeams = kMaxThreads / kLanes;
  static constexpr int kEach = kGroup / kLanes;  // A member's share of the winning group.
  static constexpr int kPitch = kGroup + 1;      // Keeps the groups in different banks.
  static constexpr int kSharedBytes = kMaxThreads * kPitch * sizeof(Key);

  BatchSelection job;
  Encoder encode;

  __device__ static int Member() { return static_cast<int>(threadIdx.x % kLanes); }
  __device__ static int Team() { return static_cast<int>(threadIdx.x / kLanes); }

  __device__ void operator()() const {
    __shared__ uint16_t all_winners[kTeams][kMaxWarpK];
    uint16_t* winners = all_winners[Team()];
    Key* keys = SharedMemory<Key>() + Team() * kLanes * kPitch;
    const int64_t i = int64_t{blockIdx.x} * kTeams + Team();
    const Share share = i < job.batch.count ? job.ShareAt(i) : Share{};
    const Bits* elements = static_cast<const Bits*>(job.selection.keys) + share.begin;
    const auto k = static_cast<int>(share.k);

    Stage(elements + Member(), static_cast<int>(share.length) - Member(), keys + Member());
    int found = Play(keys, winners);
    __syncwarp();
    // The greatest key marks an element as taken or missing, so real ones that have it are left to
    // the end. They come in the order of their positions, and all but k elements have it.
    for (int position = 0; Member() == 0 && found < k; ++position) {
      if (encode(elements[position]) == kGreatest<Key>) winners[found++] = position;
    }
    __syncwarp();

#pragma unroll 1
    for (int rank = Member(); rank < k; rank += kLanes) {
      int slot = rank;
      if (job.selection.wanted == Wanted::kAllByPosition) {
        slot = 0;
        for (int other = 0; other < k; ++other) slot += winners[other] < winners[rank];
      }
      job.selection.EmitRank<Bits>(share, slot, winners[rank]);
    }
  }

  // Takes every kLanes-th of `left` elements.
  __device__ void Stage(const Bits* elements, int left, Key* keys) const {
    const auto slot = [&](int j) -> Key& { return keys[j * kLanes + j * kLanes / kGroup]; };
    Bits loaded[kGroup];
    if (left > (kGroup - 1) * kLanes) {
#pragma unroll
      for (int j = 0; j < kGroup; ++j) loaded[j] = elements[j * kLanes];
#pragma unroll
      for (int j = 0; j < kGroup; ++j) slot(j) = encode(loaded[j]);
    } else {
#pragma unroll
      for (int j = 0; j < kGroup; ++j) loaded[j] = j * kLanes < left ? elements[j * kLanes] : 0;
#pragma unroll
      for (int j = 0; j < kGroup; ++j)
        slot(j) = encode(loaded[j]) | (j * kLanes < left ? 0 : kGreatest<Key>);
    }
    __syncwarp();
  }

  // Returns how many of the winners are real.
  __device__ int Play(Key* keys, uint16_t* winners) const {
    Key group_best = kGreatest<Key>;
#pragma unroll
    for (int j = 0; j < kGroup; ++j) group_best = min(group_best, keys[Member() * kPitch + j]);
    __syncwarp();

    int found = 0;
#pragma unroll 2
    for (int rank = 0; rank < static_cast<int>(job.selection.k); ++rank) {
      const Key best = TeamMin<kLanes>(group_best);
      const int group = FirstInTeam<kLanes>(group_best == best);
      Key* mine = keys + group * kPitch + Member() * kEach;
      const Key first = mine[0];
      const Key second = kEach == 2 ? mine[1] : kGreatest<Key>;
      Key rest = min(first, second);
      if (IsFirstInTeam<kLanes>(rest == best)) {
        const int which = kEach == 2 && first != best ? 1 : 0;
        mine[which] = kGreatest<Key>;
        winners[rank] = group * kGroup + Member() * kEach + which;
        rest = max(first, second);
      }
      const Key next_best = TeamMin<kLanes>(rest);
      if (Member() == group) group_best = next_best;
      found += best != kGreatest<Key>;
    }
    return found;
  }
};

// The smallest teams and groups that hold a segment: groups are as long as a team, or twice that.
template <int kLanes, int kGroup, class Encoder>
void LaunchTournament(Queue& queue, const BatchSelection& job, Encoder encode) {
  if constexpr (kLanes < kWarp) {
    if (job.batch.max_length > kLanes * kGroup) {
      return LaunchTournament<kGroup, 2 * kLanes>(queue, job, encode);
    }
  }
  using Kernel = Tournament<Encoder, kLanes, kGroup>;
  Launch(queue,
         {CeilDiv(job.batch.count, Kernel::kTeams), Kernel::kMaxThreads, Kernel::kSharedBytes},
         Kernel{job, encode});
}

}  // namespace

void SelectByThreads(Queue& queue, const BatchSelection& job) {
  const auto lane_bits = BitWidth(job.batch.max_length - 1);
  WithEncoder(job.selection.order, [&]<class Encoder>(Encoder encode) {
    using Kernel = CountRanks<Encoder>;
    Launch(queue, {CeilDiv(job.batch.count << lane_bits, Kernel::kMaxThreads), Kernel::kMaxThreads},
           Kernel{job, encode, lane_bits});
  });
}

void SelectByWarps(Queue& queue, const BatchSelection& job) {
  WithEncoder(job.selection.order,
              [&](auto encode) { LaunchTournament<8, 8>(queue, job, encode); });
}

}  // namespace riffle::engine::cuda
