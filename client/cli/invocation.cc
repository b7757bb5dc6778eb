#include "client/cli/invocation.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/files.h"
#include "client/cli/progress.h"
#include "client/cli/tensor_files.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

// Below this, the CPU has finished before CUDA would have started.
constexpr int64_t kLeastBytesForPrivateGpu = 512 * kMiB;

// Splits "FILE:COLUMN", unless a file has that whole name.
std::pair<std::string, std::string> FileAndColumn(const std::string& source) {
  const size_t colon = source.rfind(':');
  std::error_code error;
  if (colon == std::string::npos || std::filesystem::exists(source, error)) return {source, ""};
  const std::string file = source.substr(0, colon);
  if (file != "-" && !std::filesystem::exists(file, error)) return {source, ""};
  return {file, source.substr(colon + 1)};
}

void PrintTiming(const CallRecord& call) {
  std::cerr << absl::StreamFormat(
      "ran on %s in %.3f ms: queue %.3f, upload %.3f, compute %.3f, download %.3f\n",
      Escape(call.device), call.total_ms, call.queue_ms, call.upload_ms, call.compute_ms,
      call.download_ms);
}

}  // namespace

CallOptions Invocation::Options() const {
  CallOptions options;
  if (flags_.timeout_seconds) options.timeout = absl::Seconds(*flags_.timeout_seconds);
  if (isatty(STDERR_FILENO) != 0) {
    options.progress = [](const Progress& now) {
      DrawProgress(now.downloading ? "receiving" : "sending", now.bytes_done, now.bytes_total);
    };
  }
  if (flags_.timing) options.trace = PrintTiming;
  return options;
}

absl::StatusOr<Client> Invocation::NamedServer(std::string_view what) {
  if (!flags_.server.empty()) return AnyServer("");
  return Invalid(what, " needs a running server; name one with --server or $RIFFLE_SERVER");
}

absl::StatusOr<Client> Invocation::AnyServer(const std::string& device) {
  if (client_) return *client_;
  const StartOptions start{.device = flags_.device.empty() ? device : flags_.device};
  ConnectOptions connect;
  if (!flags_.ca_file.empty()) connect.credentials.ca_file = flags_.ca_file;
  ASSIGN_OR_RETURN(const Client client,
                   flags_.server.empty() ? Start(start) : Connect(flags_.server, connect));
  return client_.emplace(client.With(Options()));
}

absl::StatusOr<Tensor> Invocation::Load(const std::string& source) {
  if (source.starts_with('@')) {
    ASSIGN_OR_RETURN(const Client client, NamedServer(Quote(source)));
    return client.Find(source.substr(1));
  }
  const TensorPath path(source);
  const auto [file, column] = FileAndColumn(path.file);
  ASSIGN_OR_RETURN(const OwnedBytes contents, Contents(file));
  if (column.empty() && IsTensorFile(path, contents.bytes)) {
    ASSIGN_OR_RETURN(Tensor tensor, ParseTensor(path, contents));
    loaded_bytes_ += std::ssize(tensor.bytes());
    return tensor;
  }
  ASSIGN_OR_RETURN(const TableInput input,
                   LoadTable(file, std::array{NamedColumn{column, formats::Role::kNumber}}));
  return input.Numbers();
}

absl::StatusOr<TableInput> Invocation::LoadTable(const std::string& path,
                                                 std::span<const NamedColumn> columns,
                                                 bool every_number) {
  ASSIGN_OR_RETURN(const OwnedBytes contents, Contents(path));
  ASSIGN_OR_RETURN(TableInput input,
                   TableInput::Read(path, contents, flags_.text, columns, every_number));
  for (const formats::TextColumn& each : input.table.columns())
    loaded_bytes_ += each.column.values.type().bytes();
  return input;
}

absl::StatusOr<Invocation::SourceKind> Invocation::KindOf(const std::string& source) {
  const TensorPath path(source);
  if (source.starts_with('@')) return SourceKind::kTensor;
  if (!FileAndColumn(path.file).second.empty()) return SourceKind::kOneColumn;
  ASSIGN_OR_RETURN(const OwnedBytes contents, Contents(path.file));
  if (IsTensorFile(path, contents.bytes)) return SourceKind::kTensor;
  return IsBareNumbers(contents, flags_.text) ? SourceKind::kBareNumbers : SourceKind::kTable;
}

absl::StatusOr<OwnedBytes> Invocation::Contents(const std::string& path) {
  if (!contents_.contains(path)) {
    ASSIGN_OR_RETURN(contents_[path], ReadFile(path));
  }
  return contents_[path];
}

absl::StatusOr<Client> Invocation::Server() {
  return AnyServer(loaded_bytes_ < kLeastBytesForPrivateGpu ? "cpu" : "auto");
}

Outputs Invocation::Compute(const Plan& plan, const std::vector<Operand>& values) {
  std::vector<Output> outputs;
  for (const Operand& value : values) outputs.emplace_back(value).keep = false;
  ASSIGN_OR_RETURN(const Client client, Server());
  return client.Run(plan, outputs);
}

absl::Status Invocation::Deliver(const Plan& plan, std::vector<Wanted> results) {
  const auto has_path = [](const Wanted& result) { return !result.path.empty(); };
  const auto paths = std::ranges::count_if(results, has_path);
  const Shown hidden =
      paths > 0 || flags_.format == Format::kJson ? Shown::kInText : Shown::kInJson;
  std::erase_if(results, [&](const Wanted& result) { return result.shown == hidden; });
  if (const TensorPath first(results[0].path);
      paths == 1 && first.is_safetensors() && first.name.empty()) {
    for (Wanted& result : results) result.path = first.file;
  }
  if (paths > 0) std::erase_if(results, std::not_fn(has_path));
  std::vector<Operand> values;
  for (const Wanted& result : results) {
    if (paths > 0) RETURN_IF_ERROR(CheckWritable(TensorPath(result.path)));
    values.push_back(result.value);
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> tensors, Compute(plan, values));

  std::vector<TensorToWrite> written;
  std::vector<NamedTensor> printed;
  for (size_t i = 0; i < results.size(); ++i) {
    written.push_back({TensorPath(results[i].path), results[i].name, tensors[i]});
    printed.push_back({results[i].name, tensors[i]});
  }
  return paths > 0 ? WriteTensors(written) : PrintTensors(printed, flags_.format);
}

}  // namespace riffle::cli
