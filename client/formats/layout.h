// Other programs' memory layouts, turned into Riffle's.

#ifndef RIFFLE_CLIENT_FORMATS_LAYOUT_H_
#define RIFFLE_CLIENT_FORMATS_LAYOUT_H_

#include "absl/status/statusor.h"
#include "riffle/tensor.h"

namespace riffle::formats {

struct Layout {
  bool column_major = false;
  bool big_endian = false;
};

// The same values, row-major and little-endian. Copies only if that changes something.
absl::StatusOr<Tensor> Normalize(const Tensor& stored, Layout layout);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_LAYOUT_H_
