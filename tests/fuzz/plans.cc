// Plans and chunks, as a client could send them. Messages are built field by field from the
// fuzzer's bytes, since nearly all mutations of their wire form would not parse.

#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cmath>

#include "proto/convert.h"
#include "proto/frame.h"
#include "proto/status.h"
#include "riffle/v1/service.pb.h"
#include "server/call.h"

namespace riffle::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr auto kWords = std::to_array<const char*>({"",
                                                    "indices",
                                                    "offsets",
                                                    "counts",
                                                    "inverse_indices",
                                                    "order",
                                                    "keys",
                                                    "decision",
                                                    "linear",
                                                    "lower",
                                                    "nearest",
                                                    "midpoint",
                                                    "int4",
                                                    "uint4",
                                                    "int8",
                                                    "uint8",
                                                    "int32",
                                                    "float32",
                                                    "away",
                                                    "add",
                                                    "sigmoid",
                                                    "clip",
                                                    "s",
                                                    "0123456789abcdef"});
constexpr auto kIntegers =
    std::to_array<int64_t>({-1, -2, 33, 257, 5000, INT32_MAX, int64_t{1} << 31, int64_t{1} << 32,
                            int64_t{1} << 40, int64_t{1} << 62, INT64_MAX, INT64_MIN});
constexpr auto kReals = std::to_array<double>(
    {0, 1, 0.5, 0.99, 2, 3, -1, 1e-320, 1e-40, 1e300, INFINITY, -INFINITY, NAN});

class Builder {
 public:
  Builder(const uint8_t* data, size_t size) : bytes_(data, size) {}

  int Below(int count) { return bytes_.ConsumeIntegralInRange(0, count - 1); }
  int64_t Integer() { return Below(4) < 3 ? Below(6) : bytes_.PickValueInArray(kIntegers); }

  std::string Bytes(int64_t size) {
    std::string bytes = bytes_.ConsumeBytesAsString(std::min<int64_t>(size, Below(64)));
    bytes.resize(size, static_cast<char>(Below(256)));
    return bytes;
  }

  v1::Plan Plan() {
    v1::Plan plan;
    for (inputs_ = 0; inputs_ == 0 || (inputs_ < 4 && Below(2) == 1); ++inputs_)
      FillInput(*plan.add_inputs());
    for (steps_ = 0; steps_ == 0 || (steps_ < 3 && Below(4) == 1); ++steps_)
      Fill(*plan.add_steps());
    do {
      v1::Output& output = *plan.add_outputs();
      output.mutable_value()->set_step(steps_ - 1);
      output.mutable_value()->set_result(kWords[Below(8)]);
      if (Below(8) == 1) Fill(*output.mutable_keep());
    } while (plan.outputs_size() < 3 && Below(2) == 1);
    return plan;
  }

 private:
  void FillInput(v1::Tensor& input) {
    if (Below(8) == 1) return Fill(input);
    input.set_dtype(static_cast<v1::Dtype>(1 + Below(v1::Dtype_MAX)));
    for (int axes = Below(4); axes > 0; --axes) input.add_shape(Integer());
    if (input.dtype() == v1::DTYPE_DATETIME64) input.set_time_unit("s");
    if (Below(8) == 1) Fill(*input.mutable_quantization());
    const absl::StatusOr<TensorType> type = TypeOf(input);
    if (!type.ok() || type->bytes() > 64 * kKiB || Below(16) == 1) return;
    if (Below(2) == 1 || type->elements() > 32) return input.set_data(Bytes(type->bytes()));
    for (int64_t i = 0; i < type->elements(); ++i) {
      if (KindOf(type->dtype) == DtypeKind::kFloat) {
        input.mutable_floats()->add_values(bytes_.PickValueInArray(kReals));
      } else {
        input.mutable_ints()->add_values(Integer());
      }
    }
  }

  void Fill(Message& message) {
    const auto* type = message.GetDescriptor();
    if (type == v1::Value::descriptor()) {
      auto& value = static_cast<v1::Value&>(message);
      if (steps_ == 0 || Below(2) == 1)
        return value.set_input(Below(32) == 1 ? Integer() : Below(std::max(inputs_, 1)));
      value.set_step(Below(steps_ + 1));
      return value.set_result(kWords[Below(8)]);
    }
    const int choice = Below(type->field_count());
    for (int i = 0; i < type->field_count(); ++i) {
      const FieldDescriptor* field = type->field(i);
      const int times = field->real_containing_oneof() != nullptr ? (i == choice ? 1 : 0)
                        : field->is_repeated()                    ? Below(4)
                                                                  : Below(2);
      for (int time = 0; time < times; ++time) Set(message, field);
    }
  }

  void Set(Message& message, const FieldDescriptor* field) {
    using Reflection = google::protobuf::Reflection;
    const Reflection* reflection = message.GetReflection();
    const auto put = [&]<class T>(void (Reflection::*set)(Message*, const FieldDescriptor*, T)
                                      const,
                                  decltype(set) add, std::type_identity_t<T> value) {
      (reflection->*(field->is_repeated() ? add : set))(&message, field, value);
    };
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return put(&Reflection::SetInt64, &Reflection::AddInt64, Integer());
      case FieldDescriptor::CPPTYPE_UINT64:
        return put(&Reflection::SetUInt64, &Reflection::AddUInt64, Integer());
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return put(&Reflection::SetDouble, &Reflection::AddDouble, bytes_.PickValueInArray(kReals));
      case FieldDescriptor::CPPTYPE_BOOL:
        return put(&Reflection::SetBool, &Reflection::AddBool, Below(2) == 0);
      case FieldDescriptor::CPPTYPE_ENUM:
        return put(&Reflection::SetEnumValue, &Reflection::AddEnumValue, Below(24) - 1);
      case FieldDescriptor::CPPTYPE_STRING:
        return reflection->SetString(&message, field, std::string(bytes_.PickValueInArray(kWords)));
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Fill(field->is_repeated() ? *reflection->AddMessage(&message, field)
                                         : *reflection->MutableMessage(&message, field));
      default:
        std::abort();  // The protocol has gained a kind of field.
    }
  }

  FuzzedDataProvider bytes_;
  int inputs_ = 0;
  int steps_ = 0;
};

// A well-formed chunk or any bytes, in two slices.
absl::Status SendFrame(Builder& builder, Call& call) {
  v1::RunStreamRequest request;
  request.mutable_chunk()->set_tensor(builder.Below(5));
  request.mutable_chunk()->set_offset(builder.Integer());
  request.mutable_chunk()->set_data(builder.Bytes(builder.Below(64)));
  const std::string wire =
      builder.Below(2) == 0 ? request.SerializeAsString() : builder.Bytes(builder.Below(32));
  const size_t cut = builder.Below(static_cast<int>(wire.size()) + 1);
  const std::array slices = {grpc::Slice(wire.substr(0, cut)), grpc::Slice(wire.substr(cut))};
  grpc::ByteBuffer frame(slices.data(), slices.size());
  ASSIGN_OR_RETURN(const std::optional<ChunkView> chunk, DecodeFrame(frame, request));
  return chunk ? call.Upload(chunk->tensor, chunk->offset, chunk->size, chunk->pieces)
               : absl::OkStatus();
}

absl::Status Serve(Builder& builder, engine::Engine& engine, Tenant& tenant) {
  const auto never = [] { return false; };
  Metrics metrics;
  v1::Plan plan = builder.Plan();
  ASSIGN_OR_RETURN(const auto call, Call::Admit(engine, metrics, tenant, plan, {}, never));
  for (int i = 0; i < 8 && builder.Below(4) == 1; ++i) RETURN_IF_ERROR(SendFrame(builder, *call));
  RETURN_IF_ERROR(call->Compute(never).status());
  for (;;) {
    ASSIGN_OR_RETURN(const std::optional<OutputChunk> chunk, call->TakeChunk());
    if (!chunk) return absl::OkStatus();
  }
}

}  // namespace
}  // namespace riffle::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static riffle::engine::Engine engine(riffle::engine::OpenCpu({.memory_limit = riffle::kMiB}), 0);
  {
    riffle::server::Builder builder(data, size);
    riffle::server::Tenant tenant("", std::nullopt, {absl::Hours(1), "instance"});
    if (absl::IsInternal(Serve(builder, engine, tenant))) std::abort();
  }
  if (engine.usage().used != 0) std::abort();
  return 0;
}
