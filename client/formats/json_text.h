#ifndef RIFFLE_CLIENT_FORMATS_JSON_TEXT_H_
#define RIFFLE_CLIENT_FORMATS_JSON_TEXT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace riffle::formats {

// As a JSON string, which only UTF-8 can be.
absl::StatusOr<std::string> JsonString(std::string_view text);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_JSON_TEXT_H_
