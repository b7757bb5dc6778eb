// libFuzzer's target for every reader of files. The first byte picks the reader, and the last ones
// are the options for text.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdlib>

#include "client/formats/npy.h"
#include "client/formats/safetensors.h"
#include "client/formats/text_table.h"

namespace riffle::formats {
namespace {

void Require(bool condition) {
  if (!condition) std::abort();
}

bool Same(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && std::ranges::equal(a.bytes(), b.bytes());
}

void ReadNpy(const OwnedBytes& file) {
  const absl::StatusOr<Tensor> tensor = ParseNpy(file);
  Require(!tensor.ok() || tensor->type().bytes() == std::ssize(tensor->bytes()));
}

// What can be read can be written, and is then read the same.
void ReadSafetensors(const OwnedBytes& file) {
  const absl::StatusOr<Safetensors> parsed = Safetensors::Parse(file);
  if (!parsed.ok()) return;
  for (const std::string& name : parsed->Names()) {
    const absl::StatusOr<Tensor> tensor = parsed->Get(name);
    if (!tensor.ok()) continue;
    Safetensors copy;
    Require(copy.Set("x", *tensor).ok());
    std::vector<std::byte> bytes;
    for (const ByteSpan piece : copy.Serialize()) bytes.append_range(piece);
    const Tensor again = Safetensors::Parse({bytes}).value().Get("x").value();
    Require(Same(again, *tensor));
  }
}

// Where the text is cut into chunks changes nothing, nor does what its first rows suggest.
void ReadText(FuzzedDataProvider bytes) {
  const auto below = [&](int count) { return bytes.ConsumeIntegralInRange(0, count - 1); };
  const std::vector<std::string> names = {bytes.PickValueInArray({"1", "a", "2", "b"})};
  const auto role = static_cast<Role>(below(3));
  const auto type = static_cast<ColumnType>(below(kColumnTypeNames.size()));
  const size_t chunk_bytes = 1 + below(256);
  DialectOptions options{.skip = below(3)};
  if (bytes.ConsumeBool()) options.delimiter = bytes.PickValueInArray({',', ';', '\t', ' ', '.'});
  if (bytes.ConsumeBool()) options.footer = below(3);
  if (bytes.ConsumeBool()) options.has_header = bytes.ConsumeBool();
  const std::vector<char> text = bytes.ConsumeRemainingBytes<char>();

  const absl::StatusOr<Dialect> dialect = Dialect::Of({text.data(), text.size()}, options, names);
  const absl::StatusOr<size_t> place = dialect.ok() ? dialect->Find(names[0]) : dialect.status();
  if (!place.ok()) return;
  Require(NumericColumns(*dialect, {}).size() <= dialect->columns.size());
  const ColumnRequest request{*place, role, type};
  const absl::StatusOr<TextTable> whole = TextTable::Read(*dialect, {&request, 1}, {});
  const absl::StatusOr<TextTable> cut =
      TextTable::Read(*dialect, {&request, 1}, {.chunk_bytes = chunk_bytes});
  Require(whole.status() == cut.status());
  if (!whole.ok()) return;
  const Column& a = whole->columns()[0].column;
  const Column& b = cut->columns()[0].column;
  Require(Same(a.values, b.values) && a.missing.has_value() == b.missing.has_value());
  Require(!a.missing || Same(*a.missing, *b.missing));
}

}  // namespace
}  // namespace riffle::formats

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const auto* rest = reinterpret_cast<const std::byte*>(data) + 1;
  const std::vector<std::byte> file(rest, rest + size - 1);
  if (data[0] == 0) riffle::formats::ReadNpy({file});
  if (data[0] == 1) riffle::formats::ReadSafetensors({file});
  if (data[0] > 1) riffle::formats::ReadText({data + 1, size - 1});
  return 0;
}
