#include "proto/text.h"

#include <unistd.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace riffle {

std::string Escape(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    // The C1 controls, U+0080 to U+009F, also command a terminal.
    const bool is_c1 = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    const bool is_bare_c1 = (byte & 0xe0) == 0x80 && (i == 0 || (text[i - 1] & 0x80) == 0);
    if (is_c1 || is_bare_c1 || absl::ascii_iscntrl(byte)) {
      absl::StrAppendFormat(&escaped, "\\x%02x", is_c1 ? static_cast<uint8_t>(text[++i]) : byte);
    } else {
      escaped += text[i];
    }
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
