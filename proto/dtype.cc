#include "riffle/dtype.h"

#include <array>

namespace riffle {
namespace {

struct Traits {
  std::string_view name;
  DtypeKind kind;
  int width;
};

// In the order of the enum.
constexpr auto kTraits = std::to_array<Traits>({
    {"bool", DtypeKind::kBool, 1},           {"int8", DtypeKind::kSigned, 1},
    {"int16", DtypeKind::kSigned, 2},        {"int32", DtypeKind::kSigned, 4},
    {"int64", DtypeKind::kSigned, 8},        {"uint8", DtypeKind::kUnsigned, 1},
    {"uint16", DtypeKind::kUnsigned, 2},     {"uint32", DtypeKind::kUnsigned, 4},
    {"uint64", DtypeKind::kUnsigned, 8},     {"float16", DtypeKind::kFloat, 2},
    {"bfloat16", DtypeKind::kFloat, 2},      {"float32", DtypeKind::kFloat, 4},
    {"float64", DtypeKind::kFloat, 8},       {"datetime64", DtypeKind::kTime, 8},
    {"timedelta64", DtypeKind::kTime, 8},    {"complex64", DtypeKind::kComplex, 8},
    {"complex128", DtypeKind::kComplex, 16}, {"int4", DtypeKind::kSigned, 1},
    {"uint4", DtypeKind::kUnsigned, 1},
});

const Traits& TraitsOf(Dtype dtype) { return kTraits.at(static_cast<size_t>(dtype) - 1); }

}  // namespace

std::string_view NameOf(Dtype dtype) { return TraitsOf(dtype).name; }
DtypeKind KindOf(Dtype dtype) { return TraitsOf(dtype).kind; }
int WidthOf(Dtype dtype) { return TraitsOf(dtype).width; }

std::optional<Dtype> DtypeNamed(std::string_view name) {
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == name) return static_cast<Dtype>(i + 1);
  }
  return std::nullopt;
}

}  // namespace riffle
