// libFuzzer's target for every reader of files. The first byte picks the reader, and its options.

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
    for (const ByteSpan piece : copy.Serialize())
      bytes.insert(bytes.end(), piece.begin(), piece.end());
    const Tensor again = Safetensors::Parse({bytes}).value().Get("x").value();
    Require(again.type() == tensor->type() && std::ranges::equal(again.bytes(), tensor->bytes()));
  }
}

// Where the text is cut into chunks changes nothing.
void ReadText(std::string_view text, int choice) {
  const std::vector<std::string> names = {choice % 2 == 0 ? "1" : "a"};
  const absl::StatusOr<Dialect> dialect = Dialect::Of(text, {}, names);
  const absl::StatusOr<size_t> place = dialect.ok() ? dialect->Find(names[0]) : dialect.status();
  if (!place.ok()) return;
  const ColumnRequest request{*place, static_cast<Role>(choice / 2 % 3),
                              static_cast<ColumnType>(choice / 6 % 6)};
  const absl::StatusOr<TextTable> whole = TextTable::Read(*dialect, {&request, 1}, {});
  const absl::StatusOr<TextTable> cut =
      TextTable::Read(*dialect, {&request, 1}, {.chunk_bytes = 1 + text.size() / 3});
  Require(whole.status() == cut.status());
  if (whole.ok())
    Require(std::ranges::equal(whole->columns()[0].column.values.bytes(),
                               cut->columns()[0].column.values.bytes()));
}

}  // namespace
}  // namespace riffle::formats

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const auto* rest = reinterpret_cast<const std::byte*>(data) + 1;
  const std::vector<std::byte> file(rest, rest + size - 1);
  if (data[0] == 0) riffle::formats::ReadNpy({file});
  if (data[0] == 1) riffle::formats::ReadSafetensors({file});
  if (data[0] > 1)
    riffle::formats::ReadText({reinterpret_cast<const char*>(file.data()), file.size()},
                              data[0] - 2);
  return 0;
}
