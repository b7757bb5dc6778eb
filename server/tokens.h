// The file of tokens. docs/server.md states its format.

#ifndef RIFFLE_SERVER_TOKENS_H_
#define RIFFLE_SERVER_TOKENS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace riffle::server {

// Only a digest is kept, and no error quotes any part of the file.
struct Token {
  using Digest = std::array<unsigned char, 32>;

  static Digest DigestOf(std::string_view secret);

  // In constant time.
  bool Matches(const Digest& other) const;

  Digest digest;
  std::string tenant;
  std::optional<int64_t> quota;
};

absl::StatusOr<std::vector<Token>> ParseTokens(std::string_view file);

}  // namespace riffle::server

#endif  // RIFFLE_SERVER_TOKENS_H_
