#include "client/formats/layout.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "client/formats/parallel.h"
#include "proto/bytes.h"
#include "proto/host_memory.h"
#include "proto/status.h"
#include "proto/transpose.h"
#include "proto/units.h"

namespace riffle::formats {
namespace {

// Reverses the axes. The first and last, which are contiguous on one side each, go in tiles.
template <int64_t kWidth>
void ToRowMajor(const std::byte* from, const Shape& shape, int64_t elements, std::byte* to) {
  constexpr int64_t kElementsATask = 1 << 18;
  const int64_t rows = shape.front();
  const int64_t columns = shape.back();
  const int64_t middles = elements / rows / columns;
  const Transposer<kWidth> transposer(columns, rows, middles * rows, middles * columns);
  const int64_t tiles = transposer.tiles();
  const int64_t step = kElementsATask / transposer.tile_elements();
  RunTasks(CeilDiv(middles * tiles, step), [&](int64_t task) {
    for (int64_t i = task * step; i < std::min((task + 1) * step, middles * tiles); ++i) {
      const int64_t middle = i / tiles;
      int64_t reversed = 0;
      for (int64_t axis = std::ssize(shape) - 2, rest = middle; axis > 0; rest /= shape[axis--])
        reversed = reversed * shape[axis] + rest % shape[axis];
      transposer.MoveTile(i % tiles, from + reversed * rows * kWidth,
                          to + middle * columns * kWidth);
    }
  });
}

}  // namespace

absl::StatusOr<Tensor> Normalize(const Tensor& stored, Layout layout) {
  const TensorType& type = stored.type();
  const bool reorder = layout.column_major && type.rank() > 1;
  if (type.elements() == 0 || (!reorder && !layout.big_endian)) return stored;
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(type.bytes()));
  const int width = WidthOf(type.dtype);
  if (reorder) {
    WithUnit(width, [&]<class Unit>(Unit) {
      ToRowMajor<sizeof(Unit)>(stored.bytes().data(), type.shape, type.elements(), memory.get());
    });
  } else {
    std::memcpy(memory.get(), stored.bytes().data(), type.bytes());
  }
  if (layout.big_endian) {
    WithUnsigned(
        KindOf(type.dtype) == DtypeKind::kComplex ? width / 2 : width, [&]<class Unit>(Unit) {
          for (Unit& unit :
               std::span(reinterpret_cast<Unit*>(memory.get()), type.bytes() / sizeof(Unit))) {
            unit = std::byteswap(unit);
          }
        });
  }
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

}  // namespace riffle::formats
