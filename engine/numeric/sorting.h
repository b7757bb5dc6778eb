// What a sort reads, and where its results go.

#ifndef RIFFLE_ENGINE_NUMERIC_SORTING_H_
#define RIFFLE_ENGINE_NUMERIC_SORTING_H_

#include "engine/numeric/integers.h"
#include "engine/numeric/key_order.h"
#include "engine/numeric/segments.h"

namespace riffle::engine {

// Results lie where their segments do. Indices count from a row's start or, if the segments are
// ragged, from the start of them all.
struct Sorting {
  const void* keys = nullptr;
  KeyOrder order;
  Segments segments;
  // In a dry run the pointers below are null either way.
  bool wants_values = false;
  bool wants_indices = false;
  void* values = nullptr;
  IndexWriter indices;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_SORTING_H_
