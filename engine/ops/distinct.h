// A 1-D tensor's distinct keys: by hashing while they are few, and otherwise by a sort.

#ifndef RIFFLE_ENGINE_OPS_DISTINCT_H_
#define RIFFLE_ENGINE_OPS_DISTINCT_H_

#include <optional>

#include "engine/operation.h"
#include "engine/ops/marked.h"

namespace riffle::engine {

struct DistinctOptions {
  bool sorted = true;  // Or in the order of first occurrence.
  bool wants_values = false;
  bool wants_firsts = false;
  bool wants_inverse = false;
  bool wants_counts = false;
  Dtype index_dtype = Dtype::kInt64;
};

struct Distinct {
  int64_t count = 0;
  Tensor values;
  Tensor firsts;
  Tensor inverse;
  Tensor counts;
};

// As many as it has elements, or its dtype has values.
int64_t MostKeys(const Tensor& x);

absl::StatusOr<Distinct> FindDistinct(Context& context, const Tensor& x,
                                      const DistinctOptions& options);

// Where a sorted column's key changes, or `earlier` has a mark.
absl::StatusOr<Marked> MarkGroupStarts(Context& context, const Tensor& sorted,
                                       const Marks& earlier = {});

struct OwnedTable {
  // Empty. A key that finds no slot in `most_probes` overflows it.
  static absl::StatusOr<OwnedTable> Allocate(Context& context, int64_t capacity,
                                             int64_t most_probes, bool with_counts);

  Tensor memory;
  KeyTable table;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_DISTINCT_H_
