#include "server/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/status.h"

namespace riffle::server {
namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kMaxTokens = 1024;

// As --memory-limit is read; 0 if it is no size.
int64_t ParseSize(std::string text) {
  try {
    CLI::AsSizeValue(/*kb_is_1000=*/true)(text);
  } catch (const CLI::ValidationError&) {
    return 0;
  }
  int64_t bytes = 0;
  return absl::SimpleAtoi(text, &bytes) ? bytes : 0;
}

absl::StatusOr<Token> ParseLine(const std::vector<std::string>& words, int line) {
  if (words.size() > 3) return Invalid("it must be TOKEN [TENANT [QUOTA]], with no blanks in any");
  if (words[0].size() < kShortestToken || !std::ranges::all_of(words[0], absl::ascii_isgraph)) {
    return Invalid("it must start with a token of at least ", kShortestToken,
                   " visible ASCII characters, such as `openssl rand -hex 16` prints");
  }
  Token token{Token::DigestOf(words[0]), words.size() > 1 ? words[1] : Text("line ", line)};
  // As a name, it would leave the token with no quota, and join all the lines that have it.
  if (absl::ascii_isdigit(token.tenant[0]))
    return Invalid("a tenant's name cannot start with a digit; a quota comes after the name");
  if (words.size() == 3) {
    token.quota = ParseSize(words[2]);
    if (*token.quota <= 0) return Invalid("the quota must be a size, such as 20GiB");
  }
  return token;
}

}  // namespace

Token::Digest Token::DigestOf(std::string_view secret) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return digest;
}

bool Token::Matches(const Digest& other) const {
  return CRYPTO_memcmp(digest.data(), other.data(), digest.size()) == 0;
}

absl::StatusOr<std::vector<Token>> ParseTokens(std::string_view file) {
  std::vector<Token> tokens;
  int line = 0;
  for (const absl::string_view text :
       absl::StrSplit(absl::StripPrefix({file.data(), file.size()}, "\xef\xbb\xbf"), '\n')) {
    ++line;
    std::vector<std::string> words =
        absl::StrSplit(text, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    words.erase(std::ranges::find_if(words, [](const std::string& word) { return word[0] == '#'; }),
                words.end());
    if (words.empty()) continue;
    const absl::StatusOr<Token> token = ParseLine(words, line);
    RETURN_IF_ERROR(Within(token.status(), "line ", line));
    for (const Token& earlier : tokens) {
      if (earlier.digest == token->digest) return Invalid("line ", line, " repeats a token");
      if (earlier.tenant == token->tenant && earlier.quota != token->quota)
        return Invalid("line ", line, " gives its tenant another quota than an earlier line");
    }
    if (tokens.size() == kMaxTokens) return Invalid("it has over ", kMaxTokens, " tokens");
    tokens.push_back(*token);
  }
  if (tokens.empty()) return Invalid("it has no token");
  return tokens;
}

}  // namespace riffle::server
