// Primitives that only move bytes. Each reads and writes its data once, in the widest unit that its
// rows allow.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/primitives.h"

namespace riffle::engine::cuda {
namespace {

// A thread has several reads under way, first of indices and then of units.
template <class Unit>
struct GatherUnits {
  static constexpr int kMaxThreads = 256;
  static constexpr int kEach = 4;

  RowGather gather;
  Divisor row_units;
  Divisor count;
  int64_t units;
  FaultNotes notes;

  __device__ void operator()() const {
    // With the usual width as a constant, no branch comes between the reads.
    const IntegerReader& indices = gather.indices;
    if (indices.width == 8) return Move({indices.data, 8, indices.is_signed});
    Move(indices);
  }

  __device__ void Move(const IntegerReader& indices) const {
    const int64_t first = int64_t{blockIdx.x} * kEach * kMaxThreads + Thread();
    int64_t origins[kEach];
    int64_t picks[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int64_t i = std::min(first + j * kMaxThreads, units - 1);
      const int64_t row = row_units.Into(i);
      const int64_t outer = gather.outer == 1 ? 0 : count.Into(row);
      origins[j] = (outer * gather.length - row) * row_units.value() + i;
      picks[j] = row - outer * gather.count;
    }
#pragma unroll
    for (int64_t& pick : picks) pick = indices[pick];
    Unit held[kEach];
    bool all_in_range = true;
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const bool in_range = IsInRange(picks[j], gather.length);
      all_in_range &= in_range;
      const int64_t row = in_range ? Wrap(picks[j], gather.length) : 0;
      held[j] = reinterpret_cast<const Unit*>(gather.from)[origins[j] + row * row_units.value()];
    }
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int64_t i = first + j * kMaxThreads;
      if (i < units) reinterpret_cast<Unit*>(gather.to)[i] = held[j];
    }
    if (!all_in_range) NoteFault(notes, 0);
  }
};

template <class Unit>
struct CopyUnit {
  const Unit* from;
  Unit* to;
  int64_t row_units;
  int64_t gap_units;

  __device__ void operator()(int64_t i) const {
    to[i + Divide(i, row_units) * gap_units] = from[i];
  }
};

// For matrices so small that the cache makes up for scattered reads.
template <class Unit>
struct TransposeElement {
  const Unit* from;
  Unit* to;
  int rows;
  int columns;

  __device__ void operator()(int64_t i) const {
    const int64_t matrix = Divide(i, rows * columns) * rows * columns;
    const auto within = static_cast<int>(i - matrix);
    to[i] = from[matrix + within % rows * columns + within / rows];
  }
};

// A block turns one tile in shared memory. The tile is long and thin if the matrix is.
template <class Unit>
struct TransposeTile {
  static constexpr int kMaxThreads = 256;
  static constexpr int kAreaBits = sizeof(Unit) <= 4 ? 12 : sizeof(Unit) == 8 ? 11 : 10;
  static constexpr int kArea = 1 << kAreaBits;

  const Unit* from;
  Unit* to;
  int64_t rows;
  int64_t columns;
  int width_bits;
  uint32_t tiles_across;
  uint32_t tiles_down;

  // Padded so that a column's elements fall in different banks.
  __device__ int SlotOf(int row, int column) const {
    const int slot = row << width_bits | column;
    return slot + (slot >> max(width_bits, 5));
  }

  __device__ void operator()() const {
    Unit* tile = SharedMemory<Unit>();
    const int height_bits = kAreaBits - width_bits;
    const int64_t matrix = blockIdx.x / tiles_across / tiles_down * rows * columns;
    const int64_t top = int64_t{blockIdx.x / tiles_across % tiles_down} << height_bits;
    const int64_t left = int64_t{blockIdx.x % tiles_across} << width_bits;
    const auto height = static_cast<int>(std::min<int64_t>(rows - top, kArea));
    const auto width = static_cast<int>(std::min<int64_t>(columns - left, kArea));
    const Unit* corner = from + matrix + top * columns + left;
    Unit held[kArea / kMaxThreads]{};
#pragma unroll
    for (int j = 0; j < kArea / kMaxThreads; ++j) {
      const int i = j * kMaxThreads + static_cast<int>(threadIdx.x);
      const int row = i >> width_bits;
      const int column = i - (row << width_bits);
      if (row < height && column < width) held[j] = corner[row * columns + column];
    }
#pragma unroll
    for (int j = 0; j < kArea / kMaxThreads; ++j) {
      tile[SlotOf(0, j * kMaxThreads + static_cast<int>(threadIdx.x))] = held[j];
    }
    __syncthreads();
    Unit* turned = to + matrix + left * rows + top;
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x); i < kArea; i += kMaxThreads) {
      const int column = i >> height_bits;
      const int row = i - (column << height_bits);
      if (row < height && column < width) turned[column * rows + row] = tile[SlotOf(row, column)];
    }
  }
};

template <class Unit>
void TransposeUnits(Queue& queue, const Transposition& job) {
  using Tile = TransposeTile<Unit>;
  const auto* from = reinterpret_cast<const Unit*>(job.from);
  auto* to = reinterpret_cast<Unit*>(job.to);
  if (job.rows * job.columns <= Tile::kArea / 2) {
    return LaunchRange(queue, job.outer * job.rows * job.columns,
                       TransposeElement<Unit>{from, to, static_cast<int>(job.rows),
                                              static_cast<int>(job.columns)});
  }
  const auto bits_of = [](int64_t n) { return BitWidth(n - 1); };
  const int width_bits = std::min(
      bits_of(job.columns), std::max(Tile::kAreaBits / 2, Tile::kAreaBits - bits_of(job.rows)));
  const int64_t across = CeilDiv(job.columns, 1 << width_bits);
  const int64_t down = CeilDiv(job.rows, Tile::kArea >> width_bits);
  Launch(queue,
         {job.outer * across * down, Tile::kMaxThreads, Tile::kArea / 32 * 33 * sizeof(Unit)},
         Tile{from, to, job.rows, job.columns, width_bits, static_cast<uint32_t>(across),
              static_cast<uint32_t>(down)});
}

}  // namespace

absl::Status Gather(Queue& queue, const RowGather& gather) {
  WithUnit(UnitOf(gather.row_bytes), [&]<class Unit>(Unit) {
    const int64_t row_units = gather.row_bytes / sizeof(Unit);
    const int64_t units = gather.outer * gather.count * row_units;
    using Kernel = GatherUnits<Unit>;
    Launch(queue, {CeilDiv(units, Kernel::kEach * Kernel::kMaxThreads), Kernel::kMaxThreads},
           Kernel{gather, Divisor(row_units), Divisor(gather.count), units, queue.fault_notes()});
  });
  return queue.status();
}

absl::Status Transpose(Queue& queue, const Transposition& transposition) {
  WithUnit(transposition.width,
           [&]<class Unit>(Unit) { TransposeUnits<Unit>(queue, transposition); });
  return queue.status();
}

absl::Status CopyRows(Queue& queue, const RowCopy& copy) {
  std::byte* to = queue.dry() ? nullptr : copy.to + copy.to_offset;
  if (copy.rows == 1) {
    queue.Enqueue([&](cudaStream_t stream) {
      return cudaMemcpyAsync(to, copy.from, copy.row_bytes, cudaMemcpyDeviceToDevice, stream);
    });
    return queue.status();
  }
  WithUnit(UnitOf(copy.row_bytes | copy.to_offset | copy.to_pitch), [&]<class Unit>(Unit) {
    constexpr int64_t kUnit = sizeof(Unit);
    LaunchRange(
        queue, copy.rows * copy.row_bytes / kUnit,
        CopyUnit<Unit>{reinterpret_cast<const Unit*>(copy.from), reinterpret_cast<Unit*>(to),
                       copy.row_bytes / kUnit, (copy.to_pitch - copy.row_bytes) / kUnit});
  });
  return queue.status();
}

}  // namespace riffle::engine::cuda
