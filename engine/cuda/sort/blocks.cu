// A block sorts each segment in shared memory. Traffic: one read and one write.

#include "engine/cuda/sort/tile_sort.cuh"

namespace riffle::engine::cuda {
namespace {

// Blocks of up to this size give up some registers, so that three fit a multiprocessor. That pays
// only if an entry takes two.
constexpr int kLeanThreads = 512;

template <class Encoder, class Position, bool kLean, bool kKeysOnly>
struct SortInBlock {
  using Bits = typename Encoder::Bits;
  using Segment = SortSegment<Encoder, Position, !kKeysOnly>;
  using Entry = typename Segment::Entry;
  using Sort = TileSort<Entry, !kKeysOnly>;
  static constexpr int kMaxThreads = kLean ? kLeanThreads : 1024;
  static constexpr int kMinBlocks = kLean ? 3 : 1;

  BatchSort job;
  Encoder encode;
  bool smooth;
  uint64_t salt;
  int ahead;  // A block asks for the segment of the one that starts so many later.

  __device__ void operator()() const {
    const Segment segment(job, encode, blockIdx.x);
    Sort sort(static_cast<uint32_t>(segment.length()), salt);
    Bits bits[kEntriesAThread]{};
    Position positions[kEntriesAThread];
    segment.template Load</*kWhole=*/false>(HeldIndex(0), /*with_positions=*/true, bits, positions);
    if (Thread() == Threads() - 1) Segment(job, encode, int64_t{blockIdx.x} + ahead).Prefetch();
    Entry mine[kEntriesAThread];
#pragma unroll
    for (int e = 0; e < kEntriesAThread; ++e) mine[e] = {positions[e], encode(bits[e])};
    sort.Arrange(mine, segment, smooth);

    const Sorting& sorting = job.sorting;
    Bits* values = Opaque(static_cast<Bits*>(sorting.values) + segment.begin());
    if constexpr (kKeysOnly) {
      sort.ForEach(
          [&](uint32_t rank, const Entry& entry) { values[rank] = encode.Decode(entry.key); });
      return;
    }
    const auto emit_with = [&](auto* indices) {
      indices = Opaque(indices + segment.begin());
      sort.ForEach([&](uint32_t rank, const Entry& entry) {
        if (sorting.wants_values) values[rank] = BitsOf(entry, segment.begin());
        if (sorting.wants_indices) indices[rank] = entry.position;
      });
    };
    if (sorting.indices.width == 4) {
      emit_with(static_cast<uint32_t*>(sorting.indices.data));
    } else {
      emit_with(static_cast<uint64_t*>(sorting.indices.data));
    }
  }

  // A key gives back its element's bits, except for zeros and NaNs, which are fetched.
  __device__ Bits BitsOf(const Entry& entry, int64_t begin) const {
    if (!encode.IsAmbiguous(entry.key) || job.lost_positions) [[likely]]
      return encode.Decode(entry.key);
    const Segments& whole = job.sorting.segments;
    const int64_t origin =
        whole.ragged || whole.count == 1 ? 0 : Divide(begin, whole.length) * whole.length;
    return static_cast<const Bits*>(job.sorting.keys)[origin + entry.position];
  }
};

template <bool kKeysOnly, class Position, class Encoder>
void SortWith(Queue& queue, const BatchSort& job, Encoder encode, bool smooth) {
  const int threads = TileThreads(job.batch.max_length);
  const auto launch = [&]<bool kLean>(std::bool_constant<kLean>) {
    using Kernel = SortInBlock<Encoder, Position, kLean, kKeysOnly>;
    Launch(queue, {job.batch.count, threads, Kernel::Sort::SharedBytes(threads * kEntriesAThread)},
           Kernel{job, encode, smooth, ProcessSalt(), queue.hardware().multiprocessors});
  };
  if (threads > kLeanThreads) return launch(std::false_type());
  launch(std::bool_constant<SortEntry<typename Encoder::Key, Position>::kIsOneWord>());
}

}  // namespace

int TileSharedBytes(const BatchSort& job, int capacity) {
  return WithSortTypes(job, [&]<class Encoder, class Position>(Encoder, Position) {
    return TileSort<SortEntry<typename Encoder::Key, Position>>::SharedBytes(capacity);
  });
}

void SortByBlocks(Queue& queue, const BatchSort& job, bool smooth) {
  WithSortTypes(job, [&]<class Encoder, class Position>(Encoder encode, Position) {
    // The other types seldom come here without positions.
    if constexpr (sizeof(typename Encoder::Bits) >= 4 && sizeof(Position) == 4) {
      if (job.lost_positions)
        return SortWith</*kKeysOnly=*/true, Position>(queue, job, encode, smooth);
    }
    SortWith</*kKeysOnly=*/false, Position>(queue, job, encode, smooth);
  });
}

}  // namespace riffle::engine::cuda
