#include "riffle/quantized.h"

#include <algorithm>
#include <cstring>

#include "proto/bytes.h"
#include "proto/elements.h"
#include "proto/host_memory.h"
#include "proto/quantized_layout.h"
#include "proto/status.h"

namespace riffle {
namespace {

// A scalar serves for every position.
struct Given {
  static absl::StatusOr<Given> Of(std::string_view name, const Tensor& tensor, const Shape& shape,
                                  bool integers) {
    const ElementType type(tensor.dtype());
    if (tensor.residence() != nullptr || tensor.type().quantization)
      return Invalid(name, " must be a plain tensor in this process");
    RETURN_IF_ERROR(tensor.type().Validate());
    RETURN_IF_ERROR(tensor.type().CheckBytes(std::ssize(tensor.bytes())));
    if (!IsInteger(type.dtype) && (integers || !type.is_float()) && tensor.type().elements() > 0)
      return Invalid(name, " has dtype ", tensor.type().dtype_name(), "; it must be ",
                     integers ? "an integer" : "a float");
    if (!tensor.shape().empty() && tensor.shape() != shape) {
      return Invalid(name, " has shape ", ToString(tensor.shape()),
                     "; for this axis and block_size it must be one number, or have shape ",
                     ToString(shape));
    }
    return Given{name, tensor, {tensor.bytes().data(), type}};
  }

  absl::Status CheckWithin(double least, double greatest, std::string_view in_words) const {
    for (int64_t i = 0, count = tensor.type().elements(); i < count; ++i) {
      if (numbers[i] >= least && numbers[i] <= greatest) continue;
      return Invalid(ElementName(name, tensor.shape(), i), " is ",
                     NumberText(numbers.type, numbers.BitsAt(i)), "; it must be ", in_words);
    }
    return absl::OkStatus();
  }

  double operator[](int64_t i) const { return numbers[tensor.shape().empty() ? 0 : i]; }

  std::string_view name;
  const Tensor& tensor;
  ElementReader numbers;
};

// write(type, codes) fills in the packed codes.
template <class WriteCodes>
absl::StatusOr<Tensor> Assemble(const Shape& shape, const Tensor& scale, const Tensor& zero_point,
                                const CodeOptions& options, WriteCodes write) {
  ASSIGN_OR_RETURN(const TensorType type,
                   QuantizedType(NameOf(options.dtype), shape, options.axis, options.block_size));
  const QuantizedLayout layout(type);
  const CodeType code(type.dtype);
  ASSIGN_OR_RETURN(const Given scales,
                   Given::Of("scale", scale, layout.scale_shape, /*integers=*/false));
  ASSIGN_OR_RETURN(const Given zeros,
                   Given::Of("zero_point", zero_point, layout.scale_shape, /*integers=*/true));
  RETURN_IF_ERROR(scales.CheckWithin(kLeastScale, kGreatestScale, kGoodScale));
  RETURN_IF_ERROR(zeros.CheckWithin(code.least, code.greatest, code.Describe()));
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(layout.bytes));
  std::byte* bytes = memory.get();
  RETURN_IF_ERROR(write(code, std::span(bytes, layout.packed_bytes)));
  if (code.bits == 4 && type.elements() % 2 == 1) bytes[layout.packed_bytes - 1] &= std::byte{15};
  std::fill(bytes + layout.packed_bytes, bytes + layout.scales_at, std::byte{0});
  const ElementWriter zero_points{bytes + layout.zero_points_at, WidthOf(layout.zero_point_dtype)};
  for (int64_t i = 0; i < layout.scale_count; ++i) {
    reinterpret_cast<float*>(bytes + layout.scales_at)[i] = static_cast<float>(scales[i]);
    zero_points.Set(i, static_cast<int64_t>(zeros[i]));
  }
  return Tensor(type, ByteSpan(bytes, layout.bytes), memory);
}

}  // namespace

absl::StatusOr<Tensor> FromCodes(const Tensor& codes, const Tensor& scale, const Tensor& zero_point,
                                 const CodeOptions& options) {
  ASSIGN_OR_RETURN(const Given given, Given::Of("codes", codes, codes.shape(), /*integers=*/true));
  return Assemble(codes.shape(), scale, zero_point, options,
                  [&](const CodeType& code, std::span<std::byte> packed) {
                    const int64_t count = codes.type().elements();
                    const ElementWriter writer{packed.data(), std::max(code.bits / 8, 1)};
                    bool all_fit = true;
                    WithUnsigned(WidthOf(codes.dtype()), [&]<class Unsigned>(Unsigned) {
                      const auto* from = reinterpret_cast<const Unsigned*>(codes.bytes().data());
                      const Unsigned sign = KindOf(codes.dtype()) == DtypeKind::kSigned
                                                ? Unsigned{1} << (8 * sizeof sign - 1)
                                                : 0;
                      const auto take = [&](int64_t i) {
                        const int128_t value =
                            int128_t{static_cast<Unsigned>(from[i] ^ sign)} - sign;
                        all_fit &= (value >= code.least) & (value <= code.greatest);
                        return static_cast<uint32_t>(value);
                      };
                      if (code.bits > 4) {
                        for (int64_t i = 0; i < count; ++i) writer.Set(i, take(i));
                      } else {
                        for (int64_t i = 0; i < count; i += 2)
                          writer.Set(i / 2, (take(i) & 15) | take(std::min(i + 1, count - 1)) << 4);
                      }
                    });
                    return all_fit ? absl::OkStatus()
                                   : given.CheckWithin(code.least, code.greatest, code.Describe());
                  });
}

absl::StatusOr<Tensor> FromParts(const Shape& shape, const QuantizedParts& parts,
                                 const CodeOptions& options) {
  ASSIGN_OR_RETURN(const TensorType type,
                   QuantizedType(NameOf(options.dtype), shape, options.axis, options.block_size));
  if (const int64_t bytes = QuantizedLayout(type).packed_bytes;
      std::ssize(parts.packed.bytes()) != bytes) {
    return Invalid(NameOf(type.dtype), " codes of shape ", ToString(shape), " have ", bytes,
                   " bytes, but ", parts.packed.bytes().size(), " were given");
  }
  return Assemble(shape, parts.scale, parts.zero_point, options,
                  [&](const CodeType&, std::span<std::byte> packed) {
                    std::ranges::copy(parts.packed.bytes(), packed.begin());
                    return absl::OkStatus();
                  });
}

absl::StatusOr<QuantizedParts> PartsOf(const Tensor& quantized) {
  if (!quantized.type().quantization || quantized.residence() != nullptr)
    return Invalid("the tensor must be quantized, and in this process");
  const QuantizedLayout layout(quantized.type());
  const auto part = [&](const TensorType& type, int64_t at) {
    return Tensor(type, quantized.bytes().subspan(at, type.bytes()), quantized.owner());
  };
  return QuantizedParts{part({Dtype::kUint8, {layout.packed_bytes}}, 0),
                        part({Dtype::kFloat32, layout.scale_shape}, layout.scales_at),
                        part({layout.zero_point_dtype, layout.scale_shape}, layout.zero_points_at)};
}

absl::StatusOr<Tensor> CodesOf(const Tensor& quantized) {
  ASSIGN_OR_RETURN(const QuantizedParts parts, PartsOf(quantized));
  const TensorType type{parts.zero_point.dtype(), quantized.shape()};
  const CodeType code(quantized.dtype());
  if (code.bits > 4) return Tensor(type, parts.packed.bytes(), quantized.owner());
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory,
                   HostMemory(0).Allocate(type.bytes() + 1));
  auto* codes = reinterpret_cast<int8_t*>(memory.get());
  for (const std::byte pair : parts.packed.bytes()) {
    for (const int half : {0, 1})
      *codes++ = static_cast<int8_t>(CodeAt(&pair, 4, code.least < 0, half));
  }
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

}  // namespace riffle
