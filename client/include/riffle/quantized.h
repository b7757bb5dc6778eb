// A quantized tensor is a Tensor whose type has a `quantization`. Its bytes hold its codes, scales
// and zero points, and a code stands for the float32 (code - zero point) * scale.

#ifndef RIFFLE_QUANTIZED_H_
#define RIFFLE_QUANTIZED_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "riffle/tensor.h"

namespace riffle {

struct QuantizedParts {
  // The codes as flat uint8. 4-bit ones go two to a byte, the low nibble first, as in ONNX.
  Tensor packed;
  // One number, or one for each slice or block.
  Tensor scale;
  Tensor zero_point = Tensor::Scalar(0);
};

struct CodeOptions {
  // int4, uint4, int8, uint8 or int32.
  Dtype dtype = Dtype::kInt8;
  // A scale for each slice along this axis, or for each block along it; by default the last.
  std::optional<int64_t> axis;
  std::optional<int64_t> block_size;
};

// Each copies its arguments, and checks their ranges. Codes may be of any integer dtype.
absl::StatusOr<Tensor> FromCodes(const Tensor& codes, const Tensor& scale, const Tensor& zero_point,
                                 const CodeOptions& options);
absl::StatusOr<Tensor> FromParts(const Shape& shape, const QuantizedParts& parts,
                                 const CodeOptions& options);

// For a quantized tensor in this process. The parts share its memory.
absl::StatusOr<QuantizedParts> PartsOf(const Tensor& quantized);
// One an element, of the zero points' dtype: int8, uint8 or int32.
absl::StatusOr<Tensor> CodesOf(const Tensor& quantized);

}  // namespace riffle

#endif  // RIFFLE_QUANTIZED_H_
