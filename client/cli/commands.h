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
  std::string second_input;
  std::string offsets_input;
  std::string values_path;
  std::string indices_path;
  std::string offsets_path;
  std::string keys_path;
  std::string name;
  std::vector<std::string> names;
  std::vector<std::string> keys;
  int64_t k = 0;
  std::optional<int64_t> axis;
  bool flat = false;
  bool smallest = false;
  bool unsorted = false;
  bool descending = false;
  Side side = Side::kLeft;
  Nans nans = Nans::kLast;
  IndexDtype index_dtype = IndexDtype::kInt64;
};

absl::Status TopK(Invocation& invocation, const Flags& flags);
absl::Status Kth(Invocation& invocation, const Flags& flags);
absl::Status Sort(Invocation& invocation, const Flags& flags);
absl::Status ArgSort(Invocation& invocation, const Flags& flags);
absl::Status SortByKey(Invocation& invocation, const Flags& flags);
absl::Status SortedOrder(Invocation& invocation, const Flags& flags);
absl::Status SearchSorted(Invocation& invocation, const Flags& flags);
absl::Status Take(Invocation& invocation, const Flags& flags);
absl::Status TakeAlongAxis(Invocation& invocation, const Flags& flags);

absl::Status Put(Invocation& invocation, const Flags& flags);
absl::Status Get(Invocation& invocation, const Flags& flags);
absl::Status List(Invocation& invocation, const Flags& flags);
absl::Status Remove(Invocation& invocation, const Flags& flags);
absl::Status Info(Invocation& invocation, const Flags& flags);
absl::Status Health(Invocation& invocation, const Flags& flags);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_COMMANDS_H_
