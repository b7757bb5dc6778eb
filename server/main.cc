// riffle-server: flags, signals and the life of the process.

#include <malloc.h>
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
#include "server/log.h"
#include "server/server.h"

namespace riffle::server {
namespace {

constexpr int kUsageError = 2;
constexpr int kMallocArenas = 4;

struct Flags {
  Options server{.listen = {kDefaultAddress}};
  std::string device = "auto";
  int64_t memory_limit = 0;
  double lease_seconds = absl::ToDoubleSeconds(server.lease);
  double stall_seconds = absl::ToDoubleSeconds(server.stall_timeout);
  double drain_seconds = absl::ToDoubleSeconds(server.drain_timeout);
  std::string log_level = "info";
  std::string log_format = "text";
  pid_t parent = 0;
};

void DefineSecurityFlags(CLI::App& app, SecurityOptions& security) {
  app.add_option("--tls-cert", security.tls_cert, "The certificate chain, in PEM")
      ->envname("RIFFLE_TLS_CERT");
  app.add_option("--tls-key", security.tls_key, "Its private key")->envname("RIFFLE_TLS_KEY");
  app.add_option("--tls-client-ca", security.tls_client_ca,
                 "Admit only clients with a certificate from this authority")
      ->envname("RIFFLE_TLS_CLIENT_CA");
  app.add_option("--tokens-file", security.tokens_file, "Lines of TOKEN [TENANT [QUOTA]]")
      ->envname("RIFFLE_TOKENS_FILE");
  app.add_flag("--insecure", security.insecure,
               "Listen beyond loopback even without TLS and authentication")
      ->envname("RIFFLE_INSECURE");
}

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
  app.add_option("--metrics-listen", flags.server.metrics_listen, "HOST:PORT for Prometheus")
      ->envname("RIFFLE_METRICS_LISTEN");
  DefineSecurityFlags(app, flags.server.security);
  app.add_option("--lease", flags.lease_seconds,
                 "Seconds that an unnamed tensor outlives its holders")
      ->check(CLI::Validator(seconds).description(""))
      ->capture_default_str()
      ->envname("RIFFLE_LEASE");
  app.add_option("--stall-timeout", flags.stall_seconds, "Seconds that a transfer may stand still")
      ->check(CLI::Validator(seconds).description(""))
      ->capture_default_str()
      ->envname("RIFFLE_STALL_TIMEOUT");
  app.add_option("--drain-timeout", flags.drain_seconds,
                 "Seconds that calls get to finish after SIGTERM")
      ->check(CLI::Validator(seconds).description(""))
      ->capture_default_str()
      ->envname("RIFFLE_DRAIN_TIMEOUT");
  app.add_option("--log-format", flags.log_format)
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str()
      ->envname("RIFFLE_LOG_FORMAT");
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
  // gRPC reads on whichever thread is awake. By default each has an arena of its own, whose top
  // keeps up to 62 MiB of spent buffers that not even malloc_trim gives back.
  mallopt(M_ARENA_MAX, kMallocArenas);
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
  Log(spdlog::level::info, "stopping");
  return absl::OkStatus();
}

absl::Status Serve(Flags flags) {
  const sigset_t stop_signals = PrepareProcess();
  flags.server.lease = absl::Seconds(flags.lease_seconds);
  flags.server.stall_timeout = absl::Seconds(flags.stall_seconds);
  flags.server.drain_timeout = absl::Seconds(flags.drain_seconds);
  // A private server's environment may be meant for a public one, and its callers have gone with
  // its parent.
  if (flags.parent != 0) {
    flags.server.security = {};
    flags.server.metrics_listen.clear();
    flags.server.drain_timeout = absl::ZeroDuration();
  }
  engine::DeviceOptions device_options;
  if (flags.memory_limit > 0) device_options.memory_limit = flags.memory_limit;

  ASSIGN_OR_RETURN(auto device, OpenDevice(flags.device, device_options));
  const engine::DeviceInfo info = device->info();
  ASSIGN_OR_RETURN(const auto server, Server::Start(std::move(device), flags.server));
  Log(spdlog::level::info, "serving",
      {{"version", RIFFLE_VERSION},
       {"device", info.id},
       {"hardware", info.name},
       {"memory_limit", FormatBytes(info.memory_limit)}});
  for (const std::string& address : server->addresses())
    std::cout << "listening on " << address << '\n';
  if (!server->metrics_address().empty())
    std::cout << "metrics on " << server->metrics_address() << '\n';
  std::cout.flush();
  return WaitForTheEnd(*server, stop_signals, flags.parent);
}

int Main(int argc, char** argv) {
  CLI::App app("Serves exact sorting, selection and sampling from one GPU or CPU.",
               "riffle-server");
  Flags flags;
  DefineFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  SetUpLog(spdlog::level::from_str(flags.log_level), flags.log_format == "json");

  const absl::Status status = Serve(flags);
  if (const auto path = UnixSocketPath(flags.server.listen.front()); path && flags.parent != 0) {
    unlink(path->c_str());
    rmdir(std::filesystem::path(*path).parent_path().c_str());
  }
  if (status.ok()) return 0;
  Log(spdlog::level::err, Text(status.message()));
  return absl::IsInvalidArgument(status) ? kUsageError : 1;
}

}  // namespace
}  // namespace riffle::server

int main(int argc, char** argv) { return riffle::server::Main(argc, argv); }
