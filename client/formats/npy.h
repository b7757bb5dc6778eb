// NumPy's .npy format, versions 1 to 3.

#ifndef RIFFLE_CLIENT_FORMATS_NPY_H_
#define RIFFLE_CLIENT_FORMATS_NPY_H_

#include <string>

#include "absl/status/statusor.h"
#include "proto/bytes.h"
#include "riffle/tensor.h"

namespace riffle::formats {

bool StartsAsNpy(ByteSpan file);

// A little-endian, row-major file is not copied.
absl::StatusOr<Tensor> ParseNpy(const OwnedBytes& file);

// What goes before a tensor's bytes.
absl::StatusOr<std::string> NpyHeader(const TensorType& type);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_NPY_H_
