#include "client/cli/invocation.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/files.h"
#include "client/cli/npy.h"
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
  ASSIGN_OR_RETURN(const OwnedBytes file, ReadFile(source));
  loaded_bytes_ += std::ssize(file.bytes);
  absl::StatusOr<Tensor> tensor = ParseNpy(file);
  RETURN_IF_ERROR(Within(tensor.status(), source == "-" ? "standard input" : Quote(source)));
  return tensor;
}

absl::Status Invocation::Deliver(const Plan& plan, std::vector<Wanted> results) {
  const auto has_no_path = [](const Wanted& result) { return result.path.empty(); };
  const bool to_files = !std::ranges::all_of(results, has_no_path);
  if (to_files) std::erase_if(results, has_no_path);
  const Shown hidden = flags_.format == Format::kJson ? Shown::kInText : Shown::kInJson;
  if (!to_files)
    std::erase_if(results, [&](const Wanted& result) { return result.shown == hidden; });
  std::vector<Output> outputs;
  for (const Wanted& result : results) {
    if (to_files && !result.path.ends_with(".npy")) {
      return Invalid("the output file ", Quote(result.path),
                     " must end in .npy; for text, redirect standard output");
    }
    outputs.emplace_back(result.value).keep = false;
  }
  ASSIGN_OR_RETURN(const Client client,
                   AnyServer(loaded_bytes_ < kLeastBytesForPrivateGpu ? "cpu" : "auto"));
  ASSIGN_OR_RETURN(const std::vector<Tensor> tensors, client.Run(plan, outputs));

  PendingFiles files;
  std::vector<NamedTensor> printed;
  for (size_t i = 0; i < results.size(); ++i) {
    if (to_files) {
      ASSIGN_OR_RETURN(const std::string header, NpyHeader(tensors[i].type()));
      RETURN_IF_ERROR(files.Write(
          results[i].path, std::array{std::as_bytes(std::span(header)), tensors[i].bytes()}));
    } else {
      printed.push_back({results[i].name, tensors[i]});
    }
  }
  if (!to_files) PrintTensors(printed, flags_.format);
  return files.Commit();
}

}  // namespace riffle::cli
