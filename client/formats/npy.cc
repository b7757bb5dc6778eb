#include "client/formats/npy.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/layout.h"
#include "proto/status.h"

namespace riffle::formats {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr int64_t kHeaderAlignment = 64;

// NumPy's code for a dtype, without its byte order. bfloat16 has none.
std::optional<std::string> CodeOf(Dtype dtype) {
  if (dtype == Dtype::kBfloat16) return std::nullopt;
  // In the order of DtypeKind.
  const char kind = dtype == Dtype::kTimedelta64 ? 'm' : "biufMc"[static_cast<int>(KindOf(dtype))];
  return Text(std::string(1, kind), WidthOf(dtype));
}

// The header is a Python dict. Returns the text from a key's value onwards.
absl::StatusOr<absl::string_view> ValueOf(absl::string_view header, std::string_view key) {
  for (const char* quote : {"'", "\""}) {
    const size_t at = header.find(Text(quote, key, quote));
    if (at == absl::string_view::npos) continue;
    absl::string_view rest = absl::StripLeadingAsciiWhitespace(header.substr(at + key.size() + 2));
    if (absl::ConsumePrefix(&rest, ":")) return absl::StripLeadingAsciiWhitespace(rest);
  }
  return Invalid("its header has no '", key, "'");
}

absl::Status ParseDtype(absl::string_view value, TensorType& type, Layout& layout) {
  if (absl::StartsWith(value, "["))
    return Invalid("it holds records; save one field as an array of its own");
  const absl::string_view quote = value.substr(0, 1);
  const absl::string_view whole = value.substr(quote.size(), value.find(quote, 1) - 1);
  absl::string_view code = whole;
  layout.big_endian = absl::StartsWith(code, ">");
  code.remove_prefix(std::min(code.find_first_not_of("<>|="), code.size()));
  if (const size_t unit = code.find('[');
      unit != absl::string_view::npos && absl::ConsumeSuffix(&code, "]")) {
    type.time_unit = std::string(code.substr(unit + 1));
    code = code.substr(0, unit);
  }
  for (auto number = static_cast<int>(Dtype::kBool); number <= static_cast<int>(Dtype::kComplex128);
       ++number) {
    type.dtype = static_cast<Dtype>(number);
    if (CodeOf(type.dtype) == std::string(code)) return absl::OkStatus();
  }
  return Invalid(
      "its dtype is ", Quote(std::string(whole)),
      code == "V2" ? ", which is how NumPy saves bfloat16 but does not say so; save it as float32"
                   : "; expected bools, integers, floats up to float64, complex numbers or times");
}

absl::Status ParseShape(absl::string_view value, Shape& shape) {
  const size_t end = value.find(')');
  if (!absl::StartsWith(value, "(") || end == absl::string_view::npos)
    return Invalid("its header's shape is no tuple");
  for (absl::string_view length :
       absl::StrSplit(value.substr(1, end - 1), ',', absl::SkipWhitespace())) {
    // Python 2 wrote "3L".
    length = absl::StripSuffix(absl::StripAsciiWhitespace(length), "L");
    if (!absl::SimpleAtoi(length, &shape.emplace_back())) {
      return Invalid("its shape has the length ", Quote(std::string(length)),
                     ", which is no 64-bit integer");
    }
  }
  return absl::OkStatus();
}

// Takes the header from the front of the file.
absl::StatusOr<absl::string_view> TakeHeader(absl::string_view& file) {
  if (file.empty()) return Invalid("it is empty");
  if (absl::StartsWith(file, "PK"))
    return Invalid("it is a zip (.npz) archive; unzip it to get its .npy files");
  if (!absl::StartsWith(kMagic, file.substr(0, kMagic.size())))
    return Invalid("it is not a .npy file");
  const absl::Status cut_off = Invalid("it is cut off within its header");
  if (file.size() < kMagic.size() + 2) return cut_off;
  const int version = static_cast<uint8_t>(file[kMagic.size()]);
  if (version < 1 || version > 3)
    return Invalid("its format is version ", version, "; expected 1, 2 or 3");
  file.remove_prefix(kMagic.size() + 2);
  uint32_t length = 0;
  const size_t length_bytes = version == 1 ? 2 : 4;
  file.copy(reinterpret_cast<char*>(&length), length_bytes);
  if (file.size() < length_bytes + length) return cut_off;
  const absl::string_view header = file.substr(length_bytes, length);
  file.remove_prefix(length_bytes + length);
  return header;
}

}  // namespace

bool StartsAsNpy(ByteSpan file) {
  const absl::string_view start(reinterpret_cast<const char*>(file.data()),
                                std::min<size_t>(file.size(), 4));
  return start == kMagic.substr(0, 4) || start == "PK\3\4";
}

absl::StatusOr<Tensor> ParseNpy(const OwnedBytes& file) {
  absl::string_view rest(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  ASSIGN_OR_RETURN(const absl::string_view header, TakeHeader(rest));
  ASSIGN_OR_RETURN(const absl::string_view dtype, ValueOf(header, "descr"));
  ASSIGN_OR_RETURN(const absl::string_view order, ValueOf(header, "fortran_order"));
  ASSIGN_OR_RETURN(const absl::string_view shape, ValueOf(header, "shape"));
  TensorType type;
  Layout layout{.column_major = absl::StartsWith(order, "True")};
  if (!layout.column_major && !absl::StartsWith(order, "False")) {
    return Invalid("its header's 'fortran_order' is neither True nor False");
  }
  RETURN_IF_ERROR(ParseDtype(dtype, type, layout));
  RETURN_IF_ERROR(ParseShape(shape, type.shape));
  RETURN_IF_ERROR(type.Validate());
  if (const int64_t found = std::ssize(rest); found != type.bytes()) {
    return Invalid(
        found < type.bytes() ? "it is cut off: " : "it holds more than one array, or stray bytes: ",
        type.dtype_name(), " of shape ", ToString(type.shape), " has ", type.bytes(),
        " bytes, but ", found, " follow the header");
  }
  return Normalize(Tensor(std::move(type), file.bytes.last(rest.size()), file.owner), layout);
}

absl::StatusOr<std::string> NpyHeader(const TensorType& type) {
  if (type.quantization)
    return Invalid("a .npy file cannot hold a quantized tensor; write a .safetensors file");
  const std::optional<std::string> code = CodeOf(type.dtype);
  if (!code)
    return Invalid("a .npy file cannot hold ", type.dtype_name(), "; write a .safetensors file");
  std::string dict = Text("{'descr': '", WidthOf(type.dtype) == 1 ? "|" : "<", *code,
                          type.time_unit.empty() ? "" : Text("[", type.time_unit, "]"),
                          "', 'fortran_order': False, 'shape': ", ToString(type.shape), ", }");
  constexpr int64_t kPrefixBytes = kMagic.size() + 4;
  const int64_t length =
      RoundUp(kPrefixBytes + std::ssize(dict) + 1, kHeaderAlignment) - kPrefixBytes;
  dict.resize(length - 1, ' ');
  return Text(kMagic, std::string{1, 0, static_cast<char>(length), static_cast<char>(length >> 8)},
              dict, "\n");
}

}  // namespace riffle::formats
