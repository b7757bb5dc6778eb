#ifndef RIFFLE_COLUMN_H_
#define RIFFLE_COLUMN_H_

#include <optional>

#include "riffle/tensor.h"

namespace riffle {

// One column of a table, in this process. Text is a column of its ranks; see tables.h.
struct Column {
  Tensor values;
  // Bools that say which rows are null, whose values then mean nothing.
  std::optional<Tensor> missing;
};

}  // namespace riffle

#endif  // RIFFLE_COLUMN_H_
