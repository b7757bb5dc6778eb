// Quantized tensors' scales: those that operands bring, and those of a result.

#ifndef RIFFLE_ENGINE_OPS_ENCODING_H_
#define RIFFLE_ENGINE_OPS_ENCODING_H_

#include "engine/operation.h"

namespace riffle::engine {

// A float32 or quantized tensor, broadcast to a shape that it fits.
Side SideOf(const Tensor& x, const Shape& shape);

// Fails, naming the first offender, unless a quantized tensor's scales and zero points are valid.
absl::Status CheckScales(Context& context, std::string_view name, const Tensor& x);

// A quantized tensor with its scales and zero points in place, but no codes yet. If the encoding
// has no scale, they are fitted to `numbers`, which are float32.
absl::StatusOr<Tensor> AllocateEncoded(Context& context, const v1::Encoding& encoding,
                                       const TensorType& type, const Tensor& numbers);

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPS_ENCODING_H_
