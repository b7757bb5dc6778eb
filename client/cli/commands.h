// The commands, apart from how their flags are parsed.

#ifndef RIFFLE_CLIENT_CLI_COMMANDS_H_
#define RIFFLE_CLIENT_CLI_COMMANDS_H_

#include <string>
#include <vector>

#include "client/cli/invocation.h"

namespace riffle::cli {

// Each command reads the flags that it defines.
struct Flags {
  std::string input;
  std::string indices_input;
  std::string offsets_input;
  std::string values_path;
  std::string indices_path;
  std::string offsets_path;
  std::string name;
  std::vector<std::string> names;
  int64_t k = 0;
  std::optional<int64_t> axis;
  bool flat = false;
  bool smallest = false;
  bool unsorted = false;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

absl::Status TopK(Invocation& invocation, const Flags& flags);
absl::Status Kth(Invocation& invocation, const Flags& flags);
absl::Status Take(Invocation& invocation, const Flags& flags);

absl::Status Put(Invocation& invocation, const Flags& flags);
absl::Status Get(Invocation& invocation, const Flags& flags);
absl::Status List(Invocation& invocation, const Flags& flags);
absl::Status Remove(Invocation& invocation, const Flags& flags);
absl::Status Info(Invocation& invocation, const Flags& flags);
absl::Status Health(Invocation& invocation, const Flags& flags);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_COMMANDS_H_
