// What an operation in engine/ops sees, and how it makes itself known.
//
//   absl::StatusOr<Results> Reverse(Context& context, const v1::Reverse& step) { ... }
//   const bool kHasReverse = Register(Reverse, {"values"});

#ifndef RIFFLE_ENGINE_OPERATION_H_
#define RIFFLE_ENGINE_OPERATION_H_

#include <array>
#include <functional>
#include <string_view>
#include <typeindex>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/tensor.h"
#include "proto/status.h"
#include "riffle/v1/operations.pb.h"

namespace riffle::engine {

// In the order of the registered names. Trailing ones that a step does not have are left out.
using Results = absl::InlinedVector<Tensor, 4>;

using Values = google::protobuf::RepeatedPtrField<v1::Value>;

class Context {
 public:
  virtual ~Context() = default;

  virtual Backend& backend() = 0;

  // The tensor that one of the step's fields refers to.
  virtual const Tensor& operand(const v1::Value& value) const = 0;

  // Whether anything uses the step's result of this name.
  virtual bool wants(std::string_view result) const = 0;

  // Waits for a size that the device has computed. A dry run gets `most`.
  virtual absl::StatusOr<int64_t> ReadSize(const Tensor& sizes, int64_t position, int64_t most) = 0;

  // False in a dry run after `ReadSize`, where lengths are only upper bounds. A check that lengths
  // are equal must then wait for the real run.
  virtual bool lengths_are_exact() const = 0;

  absl::StatusOr<Tensor> Allocate(TensorType type) {
    return backend().workspace().Allocate(std::move(type));
  }

  // A copy of some numbers on the device.
  template <class T>
  absl::StatusOr<Tensor> Constant(std::span<const T> numbers) {
    ASSIGN_OR_RETURN(Tensor tensor, Allocate({DtypeOf<T>(), {std::ssize(numbers)}}));
    if (!backend().workspace().dry() && !numbers.empty())
      RETURN_IF_ERROR(backend().Upload(std::array{std::as_bytes(numbers)}, tensor.data()));
    return tensor;
  }

  // These do nothing for a count of zero.
  absl::Status ForEach(int64_t count, const Action& action) {
    return count == 0 ? absl::OkStatus() : backend().ForEach(count, action);
  }
  absl::Status ForEachByTeam(int64_t count, int64_t elements, const TeamAction& action) {
    return count == 0 ? absl::OkStatus() : backend().ForEachByTeam(count, elements, action);
  }
  absl::Status Watch(int64_t count, const Fault& fault) {
    return count == 0 ? absl::OkStatus() : backend().Watch(count, fault);
  }
  absl::StatusOr<std::optional<int64_t>> FindFirst(int64_t count, const Fault& fault) {
    if (count == 0) return std::nullopt;
    RETURN_IF_ERROR(Watch(count, fault));
    return backend().FirstFault();
  }
  absl::Status RunningSum(const Tensor& values) {
    const int64_t count = values.type.elements();
    return count == 0 ? absl::OkStatus() : backend().RunningSum(values.data<int64_t>(), count);
  }

  // Nothing, if nobody wants the result.
  absl::StatusOr<Tensor> AllocateIfWanted(std::string_view result, TensorType type) {
    if (wants(result)) return Allocate(std::move(type));
    return Tensor{std::move(type), nullptr};
  }
};

enum class Operands : uint8_t { kPlain, kPlainOrQuantized };

struct Operation {
  std::vector<std::string_view> results;
  std::function<absl::StatusOr<Results>(Context&, const google::protobuf::Message&)> run;
  Operands operands;
};

// By the type of the operation's message.
bool RegisterOperation(std::type_index message, Operation operation);
const Operation* FindOperation(std::type_index message);

template <class Step>
bool Register(absl::StatusOr<Results> (*run)(Context&, const Step&),
              std::vector<std::string_view> results, Operands operands = Operands::kPlain) {
  const auto run_message = [run](Context& context, const google::protobuf::Message& step) {
    return run(context, static_cast<const Step&>(step));
  };
  return RegisterOperation(typeid(Step), {std::move(results), run_message, operands});
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_OPERATION_H_
