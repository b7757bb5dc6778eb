// What every command shares: its common flags, its server, its inputs and its outputs.

#ifndef RIFFLE_CLIENT_CLI_INVOCATION_H_
#define RIFFLE_CLIENT_CLI_INVOCATION_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/cli/print.h"
#include "client/cli/table_input.h"
#include "riffle/client.h"

namespace riffle::cli {

struct CommonFlags {
  std::string server;
  std::string ca_file;
  std::string device;  // For a private server.
  std::optional<double> timeout_seconds;
  bool timing = false;
  Format format = Format::kAuto;
  TextFlags text;
  std::set<std::string> given;  // The long names of all the flags that were.
};

// Text has columns of one length, so it may show other results than JSON does.
enum class Shown : uint8_t { kAlways, kInText, kInJson };

// A result, and the file that it goes to, if any.
struct Wanted {
  std::string name;
  Operand value;
  std::string path;
  Shown shown = Shown::kAlways;
};

class Invocation {
 public:
  explicit Invocation(CommonFlags flags) : flags_(std::move(flags)) {}

  Format format() const { return flags_.format; }
  bool Has(const std::string& flag) const { return flags_.given.contains(flag); }

  // The server that was named; `what` cannot do with a private one.
  absl::StatusOr<Client> NamedServer(std::string_view what);

  // That, or else a private one: on the device that was named, or else on this one.
  absl::StatusOr<Client> AnyServer(const std::string& device);

  // The one that suits the size of what has been loaded.
  absl::StatusOr<Client> Server();

  // A source is a file, "-" for standard input, or "@name" for a resident tensor.
  enum class SourceKind : uint8_t { kTensor, kOneColumn, kBareNumbers, kTable };
  absl::StatusOr<SourceKind> KindOf(const std::string& source);

  // From text, its only column or, with "FILE:COLUMN", that one.
  absl::StatusOr<Tensor> Load(const std::string& source);

  // As `TableInput::Read`.
  absl::StatusOr<TableInput> LoadTable(const std::string& path,
                                       std::span<const NamedColumn> columns,
                                       bool every_number = false);

  // The values, in this process.
  Outputs Compute(const Plan& plan, const std::vector<Operand>& values);

  // Runs the plan. Writes the results that have a path or, if none has, prints them all. If the
  // only path is the first result's, and names a safetensors file but no tensor, they all go there.
  absl::Status Deliver(const Plan& plan, std::vector<Wanted> results);

 private:
  CallOptions Options() const;
  // Read once, since a pipe cannot be read again.
  absl::StatusOr<OwnedBytes> Contents(const std::string& path);

  CommonFlags flags_;
  std::optional<Client> client_;
  std::map<std::string, OwnedBytes> contents_;
  int64_t loaded_bytes_ = 0;
};

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_INVOCATION_H_
