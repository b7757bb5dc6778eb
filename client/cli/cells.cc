#include "client/cli/cells.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/time/time.h"
#include "proto/elements.h"
#include "proto/text.h"
#include "proto/units.h"

namespace riffle::cli {
namespace {

template <class T>
T Load(const Tensor& tensor, int64_t position) {
  T value;
  std::memcpy(&value, tensor.bytes().data() + position * sizeof value, sizeof value);
  return value;
}

template <class Float>
std::string FloatText(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

template <class Float>
std::string ComplexText(const Tensor& tensor, int64_t position) {
  const std::string imaginary = FloatText(Load<Float>(tensor, 2 * position + 1));
  return Text(FloatText(Load<Float>(tensor, 2 * position)), imaginary[0] == '-' ? "" : "+",
              imaginary, "j");
}

std::string TimeText(const TensorType& type, int64_t count) {
  struct Unit {
    std::string_view name;
    absl::Duration length;
    const char* format;
  };
  constexpr auto kUnits =
      std::to_array<Unit>({{"D", absl::Hours(24), "%E4Y-%m-%d"},
                           {"h", absl::Hours(1), "%E4Y-%m-%dT%H"},
                           {"m", absl::Minutes(1), "%E4Y-%m-%dT%H:%M"},
                           {"s", absl::Seconds(1), "%E4Y-%m-%dT%H:%M:%S"},
                           {"ms", absl::Milliseconds(1), "%E4Y-%m-%dT%H:%M:%E3S"},
                           {"us", absl::Microseconds(1), "%E4Y-%m-%dT%H:%M:%E6S"},
                           {"ns", absl::Nanoseconds(1), "%E4Y-%m-%dT%H:%M:%E9S"}});
  if (count == INT64_MIN) return "NaT";
  for (const Unit& unit : kUnits) {
    if (type.dtype != Dtype::kDatetime64 || unit.name != type.time_unit) continue;
    return absl::FormatTime(unit.format, absl::UnixEpoch() + count * unit.length,
                            absl::UTCTimeZone());
  }
  return Text(count, type.time_unit.empty() ? "" : " ", type.time_unit);
}

}  // namespace

std::string CellText(const Tensor& tensor, int64_t position) {
  switch (tensor.dtype()) {
    case Dtype::kBool:
      return Load<uint8_t>(tensor, position) != 0 ? "true" : "false";
    case Dtype::kFloat16:
      return FloatText(FromFloat16(Load<uint16_t>(tensor, position)));
    case Dtype::kBfloat16:
      return FloatText(FromBfloat16(Load<uint16_t>(tensor, position)));
    case Dtype::kFloat32:
      return FloatText(Load<float>(tensor, position));
    case Dtype::kFloat64:
      return FloatText(Load<double>(tensor, position));
    case Dtype::kComplex64:
      return ComplexText<float>(tensor, position);
    case Dtype::kComplex128:
      return ComplexText<double>(tensor, position);
    case Dtype::kDatetime64:
    case Dtype::kTimedelta64:
      return TimeText(tensor.type(), Load<int64_t>(tensor, position));
    default:
      return WithUnsigned(WidthOf(tensor.dtype()), [&]<class Unsigned>(Unsigned) {
        if (KindOf(tensor.dtype()) == DtypeKind::kUnsigned)
          return Text(uint64_t{Load<Unsigned>(tensor, position)});
        return Text(int64_t{Load<std::make_signed_t<Unsigned>>(tensor, position)});
      });
  }
}

std::string CellJson(const Tensor& tensor, int64_t position) {
  std::string text = CellText(tensor, position);
  const DtypeKind kind = KindOf(tensor.dtype());
  const bool is_string = kind == DtypeKind::kTime || kind == DtypeKind::kComplex || text == "NaN" ||
                         text.ends_with("Infinity");
  return is_string ? Text("\"", text, "\"") : text;
}

}  // namespace riffle::cli
