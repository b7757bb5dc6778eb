// Tensors as plain lists of numbers, for clients that would rather not pack bytes.

#ifndef RIFFLE_SERVER_NUMBERS_H_
#define RIFFLE_SERVER_NUMBERS_H_

#include "absl/status/status.h"
#include "riffle/tensor_type.h"
#include "riffle/v1/tensor.pb.h"

namespace riffle::server {

// Replaces a list of numbers, if the tensor has one, by `data`.
absl::Status PackNumbers(const TensorType& type, v1::Tensor& tensor);

// Replaces `data` by a list of numbers, if the dtype has one.
void UnpackNumbers(Dtype dtype, v1::Tensor& tensor);

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_NUMBERS_H_
