// A tile of a long segment on its way into buckets. It is grouped in shared memory first, so that
// each bucket's part is written in one piece.

#ifndef RIFFLE_ENGINE_CUDA_SORT_TILES_CUH_
#define RIFFLE_ENGINE_CUDA_SORT_TILES_CUH_

#include "engine/cuda/sort/entries.cuh"

namespace riffle::engine::cuda {

inline constexpr int kMoveThreads = kMaxBuckets;
inline constexpr int kMoveTile = kMoveThreads * kEntriesAThread;

template <class Segment>
int MoveSharedBytes(const Pairs& to) {
  const int position_bytes = sizeof(typename Segment::Position);
  return kMaxBuckets * position_bytes +
         kMoveTile * (sizeof(typename Segment::Bits) + sizeof(uint16_t) +
                      (to.positions.data == nullptr ? 0 : position_bytes));
}

// A thread's part of a tile.
template <class Segment, bool kWhole>
struct TilePart {
  using Bits = typename Segment::Bits;
  using Position = typename Segment::Position;

  __device__ TilePart(const Segment& segment, Position start, bool with_positions)
      : count(static_cast<uint32_t>(std::min<Position>(segment.length() - start, kMoveTile))) {
    segment.template Load<kWhole>(start + HeldIndex(0), with_positions, bits, positions);
  }

  __device__ bool Has(int e) const { return kWhole || HeldIndex(e) < count; }

  // For each bucket, what to add to a slot to get its place in the segment.
  __device__ static Position* Shifts() { return SharedMemory<Position>(); }

  // Element e goes to a slot of the grouped tile.
  __device__ void Stage(int e, uint32_t slot, uint32_t bucket, const Pairs& to) const {
    StagedBits()[slot] = bits[e];
    if (to.positions.data != nullptr) StagedPositions()[slot] = positions[e];
    StagedBuckets()[slot] = bucket;
  }

  // After a barrier.
  __device__ void Write(const Pairs& to, int64_t begin) const {
    Position places[kEntriesAThread];
    const auto slot = [](int e) { return Thread() + e * kMoveThreads; };
    const auto write = [&](const auto* staged, auto* destination) {
      destination = Opaque(destination + begin);
#pragma unroll
      for (int e = 0; e < kEntriesAThread; ++e) {
        if (kWhole || slot(e) < count) destination[places[e]] = staged[slot(e)];
      }
    };
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) {
      if (kWhole || slot(e) < count) places[e] = Shifts()[StagedBuckets()[slot(e)]] + slot(e);
    }
    if (to.bits != nullptr) write(StagedBits(), static_cast<Bits*>(to.bits));
    if (to.positions.data == nullptr) return;
    if (to.positions.width == 4) {
      write(StagedPositions(), static_cast<uint32_t*>(to.positions.data));
    } else {
      write(StagedPositions(), static_cast<uint64_t*>(to.positions.data));
    }
  }

  uint32_t count;  // In the whole tile.
  Bits bits[kEntriesAThread];
  Position positions[kEntriesAThread]{};

 private:
  __device__ static Bits* StagedBits() { return reinterpret_cast<Bits*>(Shifts() + kMaxBuckets); }
  __device__ static uint16_t* StagedBuckets() {
    return reinterpret_cast<uint16_t*>(StagedBits() + kMoveTile);
  }
  __device__ static Position* StagedPositions() {
    return reinterpret_cast<Position*>(StagedBuckets() + kMoveTile);
  }
};

// Calls visit(part) for the tile from `start`. All but a segment's last need no bounds checks.
template <class Segment, class Visitor>
__device__ void WithTile(const Segment& segment, typename Segment::Position start,
                         bool with_positions, Visitor visit) {
  if (segment.length() - start >= kMoveTile) {
    visit(TilePart<Segment, true>(segment, start, with_positions));
  } else {
    visit(TilePart<Segment, false>(segment, start, with_positions));
  }
}

}  // namespace riffle::engine::cuda

#endif  // RIFFLE_ENGINE_CUDA_SORT_TILES_CUH_
