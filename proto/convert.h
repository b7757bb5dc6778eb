// Between C++ types and their forms on the wire.

#ifndef RIFFLE_PROTO_CONVERT_H_
#define RIFFLE_PROTO_CONVERT_H_

#include "absl/status/statusor.h"
#include "riffle/tensor_type.h"
#include "riffle/v1/tensor.pb.h"

namespace riffle {

// The most inputs, steps and outputs in a plan, and operands in one field of a step.
inline constexpr int kMaxPlanItems = 1024;

// The message's type, validated.
absl::StatusOr<TensorType> TypeOf(const v1::Tensor& tensor);

// Whether a protobuf string field can hold it.
bool IsUtf8(const std::string& text);

void SetType(const TensorType& type, v1::Tensor& tensor);

}  // namespace riffle

#endif  // RIFFLE_PROTO_CONVERT_H_
