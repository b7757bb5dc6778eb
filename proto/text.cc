#include "proto/text.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace riffle {
namespace {

// The bytes of the first character, or 0 if it is a control or is not UTF-8.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return absl::ascii_iscntrl(lead) ? 0 : 1;
  if (length == 1 || length > std::min<size_t>(text.size(), 4)) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // The C1 controls, U+0080 to U+009F, also command a terminal.
  constexpr std::array<uint32_t, 3> kLeast = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast.at(length - 2) && code <= 0x10ffff && !is_surrogate ? length : 0;
}

}  // namespace

std::string Escape(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) absl::StrAppendFormat(&escaped, "\\x%02x", static_cast<uint8_t>(text[0]));
    escaped += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMostShown = 256;
  size_t shown = std::min(text.size(), kMostShown);
  // Never cut inside a UTF-8 sequence.
  while (shown > 0 && shown < text.size() && (text[shown] & 0xc0) == 0x80) --shown;
  return Text("\"", Escape(text.substr(0, shown)), shown < text.size() ? "...\"" : "\"");
}

std::string Exactly(double number, bool narrow) {
  if (std::isnan(number)) return "nan";
  std::array<char, 32> text;
  const auto written = narrow ? std::to_chars(text.begin(), text.end(), static_cast<float>(number))
                              : std::to_chars(text.begin(), text.end(), number);
  return {text.data(), written.ptr};
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return Text(bytes, " B");
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const int unit = (std::bit_width<uint64_t>(bytes) - 1) / 10;
  return absl::StrFormat("%.4g %s", std::ldexp(bytes, -10 * unit), kUnits.at(unit - 1));
}

std::string RandomHex(int bytes) {
  std::string random(bytes, '\0');
  // Guessable handles would be worse than stopping.
  if (getentropy(random.data(), random.size()) != 0) std::abort();
  return absl::BytesToHexString(random);
}

}  // namespace riffle
