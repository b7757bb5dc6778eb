// Settings for a client, and for each of its calls.

#ifndef RIFFLE_OPTIONS_H_
#define RIFFLE_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace riffle {

struct Progress {
  bool downloading = false;
  int64_t bytes_done = 0;
  int64_t bytes_total = 0;
};

// Where one call's time went.
struct CallRecord {
  std::string device;
  double queue_ms = 0;
  double upload_ms = 0;
  double compute_ms = 0;
  double download_ms = 0;
  double total_ms = 0;  // On the client's clock, retries included.
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
  int connections = 1;  // The most that carried its chunks at once.
  int attempts = 1;
};

// The functions are called on the thread that makes the call.
struct CallOptions {
  // Covers the retries. Without one, a call waits as long as a live server works on it, and retries
  // for 15 s; or for 1 s, if this client has never reached the server.
  std::optional<absl::Duration> timeout;
  // False gives up at the first failure, for a caller that has another server to turn to.
  bool retry = true;
  // Asked about 50 times a second; true cancels the call.
  std::function<bool()> cancelled;
  // Called as often during a large transfer, and at its end.
  std::function<void(const Progress&)> progress;
  // Called after each plan that succeeds.
  std::function<void(const CallRecord&)> trace;
};

// Each that is not given comes from the environment: $RIFFLE_TOKEN, $RIFFLE_CA_FILE and so on.
struct Credentials {
  std::optional<std::string> token;
  // In PEM: the authority that vouches for the server, and the client's own certificate and key.
  std::optional<std::string> ca_file;
  std::optional<std::string> cert_file;
  std::optional<std::string> key_file;
  // By default, TCP has TLS if any of those files is named, or if a token would leave this host.
  std::optional<bool> tls;
};

struct ConnectOptions {
  Credentials credentials;

  // The defaults below suit every size; they are here for tests and measurements.

  // Inputs up to this many bytes in all, and outputs up to three times that, travel in one message.
  // With shared memory, the limits are an eighth of it and all of it.
  int64_t inline_bytes = 1 << 20;
  // A transfer takes another connection for each so many bytes, up to `max_connections`, which by
  // default follows the number of cores.
  int64_t bytes_per_connection = 2 << 20;
  std::optional<int> max_connections;
  // Whether a "unix:" address moves bulk data through shared memory.
  bool share_memory = true;
};

struct StartOptions {
  // "auto", "cpu", "cuda" or "cuda:N".
  std::string device = "auto";
  // More of riffle-server's flags.
  std::vector<std::string> arguments;
  // By default the riffle-server beside this program, or else the one on the PATH.
  std::string server_path;
};

}  // namespace riffle

#endif  // RIFFLE_OPTIONS_H_
