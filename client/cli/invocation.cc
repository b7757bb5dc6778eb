#include "client/cli/invocation.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/tensor_files.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

// Below this, the CPU has finished before CUDA would have started.
constexpr int64_t kLeastBytesForPrivateGpu = 512 * kMiB;

// Redraws one line of a terminal, and clears it at the end.
void DrawProgress(const Progress& progress) {
  constexpr int64_t kWidth = 30;
  std::string line = "\r\033[K";
  if (progress.bytes_done < progress.bytes_total) {
    const int64_t filled = kWidth * progress.bytes_done / progress.bytes_total;
    line += Text(progress.downloading ? "receiving [" : "sending [", std::string(filled, '#'),
                 std::string(kWidth - filled, '.'), "] ", FormatBytes(progress.bytes_done), " of ",
                 FormatBytes(progress.bytes_total), "\r");
  }
  std::cerr << line;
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
  if (isatty(STDERR_FILENO) != 0) options.progress = DrawProgress;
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
  ASSIGN_OR_RETURN(const Client client,
                   flags_.server.empty() ? Start(start) : Connect(flags_.server));
  return client_.emplace(client.With(Options()));
}

absl::StatusOr<Tensor> Invocation::Load(const std::string& source) {
  if (source.starts_with('@')) {
    ASSIGN_OR_RETURN(const Client client, NamedServer(Quote(source)));
    return client.Find(source.substr(1));
  }
  ASSIGN_OR_RETURN(Tensor tensor, ReadTensor(TensorPath(source)));
  loaded_bytes_ += std::ssize(tensor.bytes());
  return tensor;
}

Outputs Invocation::Compute(const Plan& plan, const std::vector<Operand>& values) {
  std::vector<Output> outputs;
  for (const Operand& value : values) outputs.emplace_back(value).keep = false;
  ASSIGN_OR_RETURN(const Client client,
                   AnyServer(loaded_bytes_ < kLeastBytesForPrivateGpu ? "cpu" : "auto"));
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
