// What a selection reads, and where its results go.

#ifndef RIFFLE_ENGINE_NUMERIC_SELECTION_H_
#define RIFFLE_ENGINE_NUMERIC_SELECTION_H_

#include <algorithm>
#include <cstdint>

#include "engine/numeric/integers.h"
#include "engine/numeric/key_order.h"
#include "engine/numeric/segments.h"

namespace riffle::engine {

// What to give of a segment's first k.
enum class Wanted : uint8_t { kAllInOrder, kAllByPosition, kLastOnly };

// One segment's part in a selection.
struct Share {
  int64_t begin;
  int64_t length;
  int64_t k;  // At most the length.
  int64_t output_begin;
};

struct Selection {
  const void* keys = nullptr;
  KeyOrder order;
  Segments segments;
  int64_t k = 0;  // At least 1.
  Wanted wanted = Wanted::kAllInOrder;
  Segments outputs;
  void* values = nullptr;  // Null if nobody wants them.
  IndexWriter indices;

  RIFFLE_HOST_DEVICE Share ShareOf(int64_t segment) const {
    const int64_t length = segments.LengthOf(segment);
    return {segments.BeginOf(segment), length, std::min(k, length), outputs.BeginOf(segment)};
  }

  // Makes the segment's element at `position` its result number `slot`.
  template <class Bits>
  RIFFLE_HOST_DEVICE void Emit(const Share& share, int64_t slot, int64_t position) const {
    const int64_t to = share.output_begin + slot;
    const int64_t from = share.begin + position;
    if (values != nullptr) static_cast<Bits*>(values)[to] = static_cast<const Bits*>(keys)[from];
    indices.Set(to, segments.ragged ? from : position);
  }

  // The same for the element of the given rank, if that rank is wanted.
  template <class Bits>
  RIFFLE_HOST_DEVICE void EmitRank(const Share& share, int64_t rank, int64_t position) const {
    const int64_t first = wanted == Wanted::kLastOnly ? share.k - 1 : 0;
    if (rank >= first && rank < share.k) Emit<Bits>(share, rank - first, position);
  }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SELECTION_H_
