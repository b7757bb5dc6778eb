// Making and passing on absl::Status.

#ifndef RIFFLE_PROTO_STATUS_H_
#define RIFFLE_PROTO_STATUS_H_

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "proto/text.h"

#define RETURN_IF_ERROR(expression)                                                           \
  do {                                                                                        \
    if (absl::Status riffle_status = (expression); !riffle_status.ok()) return riffle_status; \
  } while (false)

#define RIFFLE_PASTE_(a, b) a##b
#define RIFFLE_PASTE(a, b) RIFFLE_PASTE_(a, b)
#define RIFFLE_ASSIGN_OR_RETURN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, ...) \
  RIFFLE_ASSIGN_OR_RETURN(RIFFLE_PASTE(riffle_result, __LINE__), target, __VA_ARGS__)

namespace riffle {

template <class... Pieces>
absl::Status Error(absl::StatusCode code, const Pieces&... pieces) {
  return {code, Text(pieces...)};
}

template <class... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return Error(absl::StatusCode::kInvalidArgument, pieces...);
}

// The pieces, then what errno says.
template <class... Pieces>
absl::Status SystemError(absl::StatusCode code, const Pieces&... pieces) {
  const std::string reason = std::generic_category().message(errno);
  return Error(code, pieces..., ": ", reason);
}

// The name of the trailer, and of the status payload, that marks an error as not worth a retry.
inline constexpr char kPermanent[] = "riffle-permanent";

inline absl::Status Permanent(absl::Status status) {
  status.SetPayload(kPermanent, absl::Cord());
  return status;
}

inline bool IsPermanent(const absl::Status& status) {
  return status.GetPayload(kPermanent).has_value();
}

// The same error, with where it happened in front.
template <class... Pieces>
absl::Status Within(const absl::Status& status, const Pieces&... place) {
  if (status.ok()) return status;
  const absl::Status located = Error(status.code(), place..., ": ", status.message());
  return IsPermanent(status) ? Permanent(located) : located;
}

}  // namespace riffle

#endif  // RIFFLE_PROTO_STATUS_H_
