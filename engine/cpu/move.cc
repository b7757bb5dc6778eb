#include "engine/cpu/move.h"

#include <algorithm>
#include <cstring>

#include "engine/cpu/parallel.h"

namespace riffle::engine::cpu {
namespace {

// With a constant `row_bytes` the copy is a single move.
template <class Size>
void GatherRows(const RowGather& gather, Size row_bytes, int64_t grain) {
  ParallelFor(gather.outer * gather.count, grain, [&](int64_t row, int64_t end) {
    // Copies of their own, which the bytes that it writes cannot alias.
    const RowGather job = gather;
    const Size bytes = row_bytes;
    while (row < end) {
      const std::byte* from = job.from + row / job.count * job.length * bytes;
      const int64_t first = row % job.count;
      const int64_t last = std::min(job.count, first + end - row);
      std::byte* to = job.to + row * bytes;
      for (int64_t i = first; i < last; ++i, to += bytes)
        std::memcpy(to, from + Wrap(job.indices[i], job.length) * bytes, bytes);
      row += last - first;
    }
  });
}

}  // namespace

void Gather(const RowGather& gather, int64_t grain) {
  if (gather.row_bytes != UnitOf(gather.row_bytes)) {
    return GatherRows(gather, gather.row_bytes, grain * 8 / gather.row_bytes);
  }
  WithUnit(UnitOf(gather.row_bytes), [&]<class Unit>(Unit) {
    GatherRows(gather, std::integral_constant<int64_t, sizeof(Unit)>(), grain);
  });
}

void Transpose(const Transposition& transposition, int64_t grain) {
  constexpr int64_t kTile = 32;
  const int64_t rows = transposition.rows;
  const int64_t columns = transposition.columns;
  const int64_t down = CeilDiv(rows, kTile);
  const int64_t tiles = down * CeilDiv(columns, kTile);
  const int64_t tile_elements = std::min(rows, kTile) * std::min(columns, kTile);
  WithUnit(transposition.width, [&]<class Unit>(Unit) {
    ParallelFor(transposition.outer * tiles, grain / tile_elements, [&](int64_t tile, int64_t end) {
      for (; tile < end; ++tile) {
        const int64_t matrix = tile / tiles * rows * columns;
        const Unit* from = reinterpret_cast<const Unit*>(transposition.from) + matrix;
        Unit* to = reinterpret_cast<Unit*>(transposition.to) + matrix;
        const int64_t top = tile % tiles % down * kTile;
        const int64_t left = tile % tiles / down * kTile;
        const int64_t bottom = std::min(top + kTile, rows);
        const int64_t right = std::min(left + kTile, columns);
        for (int64_t c = left; c < right; ++c) {
          for (int64_t r = top; r < bottom; ++r) to[c * rows + r] = from[r * columns + c];
        }
      }
    });
  });
}

void CopyRows(const RowCopy& copy, int64_t grain) {
  ParallelFor(copy.rows * copy.row_bytes, 64 * grain, [&](int64_t at, int64_t end) {
    int64_t column = at % copy.row_bytes;
    for (int64_t row = at / copy.row_bytes; at < end; ++row, column = 0) {
      const int64_t bytes = std::min(copy.row_bytes - column, end - at);
      std::memcpy(copy.to + copy.to_offset + row * copy.to_pitch + column, copy.from + at, bytes);
      at += bytes;
    }
  });
}

}  // namespace riffle::engine::cpu
