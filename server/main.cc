// riffle-server: flags, signals and the life of the process.

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "proto/address.h"
#include "proto/status.h"
#include "proto/transport.h"
#include "server/server.h"

namespace riffle::server {
namespace {

constexpr int kUsageError = 2;

struct Flags {
  Options server{.listen = {kDefaultAddress}};
  std::string device = "auto";
  int64_t memory_limit = 0;
  double lease_seconds = absl::ToDoubleSeconds(server.lease);
  double stall_seconds = absl::ToDoubleSeconds(server.stall_timeout);
  std::string log_level = "info";
  pid_t parent = 0;
};

void DefineFlags(CLI::App& app, Flags& flags) {
  const CLI::Validator size = CLI::AsSizeValue(/*kb_is_1000=*/true).description("");
  const CLI::Range bytes(int64_t{0}, int64_t{1} << 60);
  const CLI::Range seconds(0.1, 1e8);
  app.set_version_flag("--version", RIFFLE_VERSION);
  app.add_option("--listen", flags.server.listen, "HOST:PORT or unix:PATH; port 0 picks a free one")
      ->delimiter(',')
      ->capture_default_str()
      ->envname("RIFFLE_LISTEN");
  app.add_option("--device", flags.device, "auto, cpu, cuda or cuda:N")
      ->capture_default_str()
      ->envname("RIFFLE_DEVICE");
  app.add_option("--memory-limit", flags.memory_limit,
                 "Such as 20GiB. By default 90% of a GPU's free memory, or half of the host's")
      ->transform(size)
      ->check(CLI::Validator(bytes).description(""))
      ->envname("RIFFLE_MEMORY_LIMIT");
  app.add_option("--cpu-below", flags.server.cpu_below,
                 "Calls with fewer bytes of input and output run on the CPU; 0 turns that off")
      ->transform(size)
      ->capture_default_str()
      ->envname("RIFFLE_CPU_BELOW");
  app.add_flag("--insecure", flags.server.insecure, "Allow addresses that other machines can reach")
      ->envname("RIFFLE_INSECURE");
  app.add_option("--lease", flags.lease_seconds,
                 "Seconds that an unnamed tensor outlives its holders")
      ->check(CLI::Validator(seconds).description(""))
      ->capture_default_str()
      ->envname("RIFFLE_LEASE");
  app.add_option("--stall-timeout", flags.stall_seconds, "Seconds that a transfer may stand still")
      ->check(CLI::Validator(seconds).description(""))
      ->capture_default_str()
      ->envname("RIFFLE_STALL_TIMEOUT");
  app.add_option("--log-level", flags.log_level, "At debug, every refused call is logged")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str()
      ->envname("RIFFLE_LOG_LEVEL");
  // For a private server: it ends with this process, and removes its socket's folder.
  app.add_option("--parent", flags.parent)->group("");
}

// Call it before any thread starts, so that all of them leave the signals to `WaitForTheEnd`.
sigset_t PrepareProcess() {
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  umask(S_IRWXG | S_IRWXO);  // A Unix socket is its owner's alone.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return stop_signals;
}

// The parent is polled: PR_SET_PDEATHSIG follows a thread, and forked workers inherit a pipe.
absl::Status WaitForTheEnd(Server& server, const sigset_t& stop_signals, pid_t parent) {
  const timespec period = absl::ToTimespec(absl::Milliseconds(100));
  while (sigtimedwait(&stop_signals, nullptr, &period) < 0 &&
         (parent == 0 || getppid() == parent)) {
    RETURN_IF_ERROR(server.health());
  }
  spdlog::info("stopping");
  return absl::OkStatus();
}

absl::Status Serve(Flags flags) {
  const sigset_t stop_signals = PrepareProcess();
  flags.server.lease = absl::Seconds(flags.lease_seconds);
  flags.server.stall_timeout = absl::Seconds(flags.stall_seconds);
  engine::DeviceOptions device_options;
  if (flags.memory_limit > 0) device_options.memory_limit = flags.memory_limit;

  ASSIGN_OR_RETURN(auto device, OpenDevice(flags.device, device_options));
  const engine::DeviceInfo info = device->info();
  ASSIGN_OR_RETURN(const auto server, Server::Start(std::move(device), flags.server));
  spdlog::info("riffle {} on {} ({}), with a memory limit of {}", RIFFLE_VERSION, info.id,
               info.name, FormatBytes(info.memory_limit));
  for (const std::string& address : server->addresses())
    std::cout << "listening on " << address << '\n';
  std::cout.flush();
  return WaitForTheEnd(*server, stop_signals, flags.parent);
}

int Main(int argc, char** argv) {
  CLI::App app("Serves exact sorting and selection from one GPU or CPU.", "riffle-server");
  Flags flags;
  DefineFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt("riffle"));
  spdlog::set_pattern("%Y-%m-%dT%T.%e%z %l: %v");
  spdlog::set_level(spdlog::level::from_str(flags.log_level));

  const absl::Status status = Serve(flags);
  if (const auto path = UnixSocketPath(flags.server.listen.front()); path && flags.parent != 0) {
    unlink(path->c_str());
    rmdir(std::filesystem::path(*path).parent_path().c_str());
  }
  if (status.ok()) return 0;
  spdlog::error("{}", Text(status.message()));
  return absl::IsInvalidArgument(status) ? kUsageError : 1;
}

}  // namespace
}  // namespace riffle::server

int main(int argc, char** argv) { return riffle::server::Main(argc, argv); }
