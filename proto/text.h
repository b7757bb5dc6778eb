// Text for messages and flags.

#ifndef RIFFLE_PROTO_TEXT_H_
#define RIFFLE_PROTO_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace riffle {
namespace text_internal {

template <class T>
const T& Piece(const T& value) {
  return value;
}
// Distributions build Abseil with a string_view of its own.
inline absl::string_view Piece(std::string_view value) { return {value.data(), value.size()}; }

}  // namespace text_internal

template <class... Pieces>
std::string Text(const Pieces&... pieces) {
  return absl::StrCat(text_internal::Piece(pieces)...);
}

// Somebody else's text as UTF-8 that is safe on a terminal: controls and stray bytes are escaped.
std::string Escape(std::string_view text);

// The same in quotes, cut short if it is long.
std::string Quote(std::string_view text);

// With the fewest digits that read back as the same number; if `narrow`, as a float32.
std::string Exactly(double number, bool narrow = false);

// "1.5 GiB".
std::string FormatBytes(int64_t bytes);

// Bytes from the system's secure generator, as twice as many hexadecimal digits.
std::string RandomHex(int bytes);

}  // namespace riffle

#endif  // RIFFLE_PROTO_TEXT_H_
