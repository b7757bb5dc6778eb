#include "engine/cpu/move.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBatch = 1024;
constexpr int64_t kTile = 64;
constexpr int64_t kLineBytes = 64;

// The rows of the input that go to `count` rows of the output, from `first` on.
RIFFLE_VECTORISED void FindRows(const RowGather gather, int64_t first, int64_t count,
                                int64_t* __restrict rows) {
  int64_t origin = first / gather.count * gather.length;
  for (int64_t i = first % gather.count; count > 0; i = 0, origin += gather.length) {
    const int64_t now = std::min(gather.count - i, count);
    for (int64_t j = 0; j < now; ++j) rows[j] = origin + Wrap(gather.indices[i + j], gather.length);
    rows += now;
    count -= now;
  }
}

// With a constant `row_bytes` the copy is a single move, so that many reads are under way at once.
template <class Size>
void GatherRows(const RowGather& gather, Size row_bytes, int64_t grain) {
  ParallelFor(gather.outer * gather.count, grain, [&](int64_t row, int64_t end) {
    // Copies of their own, which the bytes that it writes cannot alias.
    const std::byte* const from = gather.from;
    const Size bytes = row_bytes;
    std::array<int64_t, kBatch> rows;
    for (std::byte* to = gather.to + row * bytes; row < end; row += kBatch) {
      const int64_t count = std::min(kBatch, end - row);
      FindRows(gather, row, count, rows.data());
      for (int64_t i = 0; i < count; ++i, to += bytes)
        std::memcpy(to, from + rows[i] * bytes, bytes);
    }
  });
}

// Rows start so many elements apart.
template <class Unit>
struct Matrix {
  Unit* data;
  int64_t pitch;
};

template <class Unit>
void TransposeDirectly(Matrix<const Unit> from, Matrix<Unit> to, int64_t rows, int64_t columns) {
  for (int64_t c = 0; c < columns; ++c) {
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows; ++r) to.data[c * to.pitch + r] = from.data[r * from.pitch + c];
  }
}

// Through a copy, since rows that are a power of two apart would evict each other.
template <class Unit>
void TransposeTile(Matrix<const Unit> from, Matrix<Unit> to) {
  constexpr int64_t kLine = kLineBytes / sizeof(Unit);
  constexpr int64_t kPitch = kTile + kLine;
  std::array<Unit, kTile * kPitch> copy;
  for (int64_t r = 0; r < kTile; ++r) {
    for (int64_t c = 0; c < kTile; c += kLine) {
      __builtin_prefetch(&from.data[r * from.pitch + c]);
      __builtin_prefetch(&to.data[r * to.pitch + c], 1);
    }
  }
  for (int64_t r = 0; r < kTile; ++r)
    std::memcpy(&copy[r * kPitch], &from.data[r * from.pitch], kTile * sizeof(Unit));
  TransposeDirectly<Unit>({copy.data(), kPitch}, to, kTile, kTile);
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
  const int64_t rows = transposition.rows;
  const int64_t columns = transposition.columns;
  const int64_t down = CeilDiv(rows, kTile);
  const int64_t tiles = down * CeilDiv(columns, kTile);
  const int64_t tile_elements = std::min(rows, kTile) * std::min(columns, kTile);
  WithUnit(transposition.width, [&]<class Unit>(Unit) {
    ParallelFor(transposition.outer * tiles, grain / tile_elements, [&](int64_t tile, int64_t end) {
      for (; tile < end; ++tile) {
        const int64_t matrix = tile / tiles * rows * columns;
        const int64_t top = tile % tiles % down * kTile;
        const int64_t left = tile % tiles / down * kTile;
        const Matrix<const Unit> from{
            reinterpret_cast<const Unit*>(transposition.from) + matrix + top * columns + left,
            columns};
        const Matrix<Unit> to{
            reinterpret_cast<Unit*>(transposition.to) + matrix + left * rows + top, rows};
        if (top + kTile <= rows && left + kTile <= columns) {
          TransposeTile(from, to);
        } else {
          TransposeDirectly(from, to, std::min(kTile, rows - top), std::min(kTile, columns - left));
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
