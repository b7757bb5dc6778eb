#include "client/formats/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "proto/status.h"

namespace riffle::formats {

absl::StatusOr<std::string> JsonString(std::string_view text) {
  // Starting the library's writer takes longer than most cells do.
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return Text("\"", text, "\"");
  try {
    // Escaping all but ASCII keeps every control character from a terminal.
    return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true);
  } catch (const nlohmann::json::type_error&) {
    return Invalid(Quote(text), " is not UTF-8, which JSON needs; save the file as UTF-8");
  }
}

}  // namespace riffle::formats
