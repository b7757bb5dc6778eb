#include "engine/cpu/move.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"
#include "proto/transpose.h"

namespace riffle::engine::cpu {
namespace {

constexpr int64_t kBatch = 1024;
constexpr int64_t kAhead = 24;

// The rows of the input that go to `count` rows of the output, from `first` on. Says whether
// their indices are in range.
RIFFLE_VECTORISED bool FindRows(const RowGather gather, int64_t first, int64_t count,
                                int64_t* __restrict rows) {
  int64_t strays = 0;
  int64_t origin = first / gather.count * gather.length;
  for (int64_t i = first % gather.count; count > 0; i = 0, origin += gather.length) {
    const int64_t now = std::min(gather.count - i, count);
    for (int64_t j = 0; j < now; ++j) {
      const int64_t index = gather.indices[i + j];
      const bool in_range = IsInRange(index, gather.length);
      strays += in_range ? 0 : 1;
      rows[j] = origin + (in_range ? Wrap(index, gather.length) : 0);
    }
    rows += now;
    count -= now;
  }
  return strays == 0;
}

// With a constant `row_bytes` the copy is a single move, so that many reads are under way at once.
template <class Size>
bool GatherRows(const RowGather& gather, Size row_bytes, int64_t grain) {
  std::atomic<bool> in_range = true;
  ParallelFor(gather.outer * gather.count, grain, [&](int64_t row, int64_t end) {
    // Copies of their own, which the bytes that it writes cannot alias.
    const std::byte* const from = gather.from;
    const Size bytes = row_bytes;
    std::array<int64_t, kBatch> rows;
    for (std::byte* to = gather.to + row * bytes; row < end; row += kBatch) {
      const int64_t count = std::min(kBatch, end - row);
      if (!FindRows(gather, row, count, rows.data())) in_range = false;
      for (int64_t i = 0; i < count; ++i, to += bytes) {
        __builtin_prefetch(from + rows[std::min(i + kAhead, count - 1)] * bytes);
        std::memcpy(to, from + rows[i] * bytes, bytes);
      }
    }
  });
  return in_range;
}

}  // namespace

bool Gather(const RowGather& gather, int64_t grain) {
  if (gather.row_bytes != UnitOf(gather.row_bytes)) {
    return GatherRows(gather, gather.row_bytes, grain * 8 / gather.row_bytes);
  }
  return WithUnit(UnitOf(gather.row_bytes), [&]<class Unit>(Unit) {
    return GatherRows(gather, std::integral_constant<int64_t, sizeof(Unit)>(), grain);
  });
}

void Transpose(const Transposition& transposition, int64_t grain) {
  const int64_t rows = transposition.rows;
  const int64_t columns = transposition.columns;
  const int64_t matrix_bytes = rows * columns * transposition.width;
  WithUnit(transposition.width, [&]<class Unit>(Unit) {
    const Transposer<sizeof(Unit)> transposer(rows, columns, columns, rows);
    const int64_t tiles = transposer.tiles();
    ParallelFor(transposition.outer * tiles, grain / transposer.tile_elements(),
                [&](int64_t tile, int64_t end) {
                  for (; tile < end; ++tile) {
                    const int64_t start = tile / tiles * matrix_bytes;
                    transposer.MoveTile(tile % tiles, transposition.from + start,
                                        transposition.to + start);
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
