// Riffle's C++ client.
//
//   ASSIGN_OR_RETURN(riffle::Client client, riffle::Connect("gpu-node:7433"));
//   ASSIGN_OR_RETURN(auto best, client.TopK(riffle::Tensor::View(scores), {.k = 10}));
//   for (int64_t index : best.indices.values<int64_t>()) ...
//
// A call that finds the server away or busy is retried with back-off. A Client is cheap to copy and
// thread-safe; its copies share their connections.

#ifndef RIFFLE_CLIENT_H_
#define RIFFLE_CLIENT_H_

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "riffle/options.h"
#include "riffle/plan.h"
#include "riffle/tensor.h"

namespace riffle {
namespace internal {
class Connection;
}  // namespace internal

// A value to return or to keep on the server.
struct Output {
  // NOLINTBEGIN(google-explicit-constructor): a list of values reads as a list of outputs.
  Output(Operand value) : value(std::move(value)) {}
  Output(Value value) : value(std::move(value)) {}
  // NOLINTEND(google-explicit-constructor)

  Operand value;
  // By default it is kept if it has a name, or if any of the plan's inputs is resident.
  std::optional<bool> keep;
  // A named tensor stays until it is released, or another takes its name.
  std::string name;
};

struct ServerInfo {
  std::string version;
  std::string instance_id;
  std::string device;
  std::string device_name;
  int64_t memory_limit = 0;
  int64_t memory_used = 0;
  int64_t memory_resident = 0;
  int64_t resident_tensors = 0;
};

// Memory for the caller to fill, and the tensor that it then is.
struct WritableTensor {
  Tensor tensor;
  std::span<std::byte> bytes;
};

using Outputs = absl::StatusOr<std::vector<Tensor>>;

class Client {
 public:
  // Each is a plan of one step; see plan.h. If any operand is resident, so are the results.
  absl::StatusOr<Selected<Tensor>> TopK(const Tensor& x, const TopKOptions& options) const;
  absl::StatusOr<Selected<Tensor>> Kth(const Tensor& x, const KthOptions& options) const;
  absl::StatusOr<Tensor> Median(const Tensor& x, const MedianOptions& options = {}) const;
  absl::StatusOr<Tensor> Quantile(const Tensor& x, double q,
                                  const QuantileOptions& options = {}) const;
  absl::StatusOr<Tensor> Quantile(const Tensor& x, std::vector<double> q,
                                  const QuantileOptions& options = {}) const;
  absl::StatusOr<Selected<Tensor>> Threshold(const Tensor& x,
                                             const ThresholdOptions& options) const;
  absl::StatusOr<Tensor> Sort(const Tensor& x, const SortOptions& options = {}) const;
  absl::StatusOr<Tensor> ArgSort(const Tensor& x, const SortOptions& options = {}) const;
  absl::StatusOr<Selected<Tensor>> SortWithIndices(const Tensor& x,
                                                   const SortOptions& options = {}) const;
  absl::StatusOr<Keyed<Tensor>> SortByKey(const Tensor& keys, const Tensor& values,
                                          const SortOptions& options = {}) const;
  absl::StatusOr<Tensor> SortedOrder(const std::vector<Tensor>& keys,
                                     const SortedOrderOptions& options = {}) const;
  absl::StatusOr<Tensor> SearchSorted(const Tensor& sorted, const Tensor& x,
                                      const SearchSortedOptions& options = {}) const;
  absl::StatusOr<Distinct<Tensor>> Unique(const Tensor& x, const UniqueOptions& options = {}) const;
  absl::StatusOr<Groups<Tensor>> GroupBy(const std::vector<Tensor>& keys,
                                         IndexDtype index_dtype = IndexDtype::kInt64) const;
  absl::StatusOr<Tensor> Lookup(const Tensor& dictionary, const Tensor& x,
                                const LookupOptions& options = {}) const;
  absl::StatusOr<Tensor> RandInt(int64_t low, int64_t high, const Shape& shape,
                                 const Draws& draws = {}) const;
  absl::StatusOr<Tensor> Choice(int64_t n, int64_t k, const Draws& draws = {},
                                IndexDtype index_dtype = IndexDtype::kInt64) const;
  absl::StatusOr<Tensor> Permutation(int64_t n, const Draws& draws = {},
                                     IndexDtype index_dtype = IndexDtype::kInt64) const;
  absl::StatusOr<Tensor> Multinomial(const Tensor& weights,
                                     const MultinomialOptions& options) const;
  absl::StatusOr<Tensor> SampleLogits(const Tensor& logits,
                                      const LogitsOptions& options = {}) const;
  absl::StatusOr<Tensor> PerfectTile(const Parameter& extents, const TileOptions& options) const;
  absl::StatusOr<Decided<Tensor>> Categorical(const Tensor& candidates, const Tensor& weights,
                                              const CandidateOptions& options = {}) const;
  absl::StatusOr<Tensor> Location(const Tensor& candidates,
                                  const CandidateOptions& options = {}) const;
  absl::StatusOr<Tensor> Quantize(const Tensor& x, const QuantizeOptions& options) const;
  absl::StatusOr<Tensor> Dequantize(const Tensor& x) const;
  absl::StatusOr<Tensor> Elementwise(std::string_view mode, const std::vector<Tensor>& operands,
                                     const QuantizeOptions& options) const;
  absl::StatusOr<Tensor> Take(const Tensor& x, const Tensor& indices, Axis axis = 0) const;
  absl::StatusOr<Tensor> TakeAlongAxis(const Tensor& x, const Tensor& indices,
                                       Axis axis = -1) const;
  absl::StatusOr<Tensor> Concat(const std::vector<Tensor>& parts, Axis axis = 0) const;
  absl::StatusOr<Tensor> Reshape(const Tensor& x, const Shape& shape) const;

  Outputs Run(const Plan& plan, const std::vector<Output>& outputs) const;

  // Return at once; the call runs, and `done` is called, on one of the library's threads. The
  // timeout counts from now, and 64 calls run at once. To cancel, set `CallOptions::cancelled`.
  void RunAsync(const Plan& plan, std::vector<Output> outputs,
                std::function<void(Outputs)> done) const;
  std::future<Outputs> RunAsync(const Plan& plan, std::vector<Output> outputs) const;

  // Resident tensors.
  absl::StatusOr<Tensor> Put(const Tensor& x, std::string name = "") const;
  absl::StatusOr<Tensor> Get(const Tensor& x) const;
  absl::StatusOr<Tensor> Find(const std::string& name) const;
  absl::StatusOr<std::vector<Tensor>> List() const;
  // Removes it now, for every holder. Says whether it was there.
  absl::StatusOr<bool> Release(const Tensor& x) const;

  // For handing an unnamed tensor to another process. After `Share`, or once adopted, it is no
  // longer released with its last copy: it goes when no process has held it for a lease.
  void Share(const Tensor& x) const;
  absl::StatusOr<Tensor> Adopt(TensorType type, Residence residence) const;

  // Uninitialised memory that a server on the same host copies to its device directly.
  absl::StatusOr<WritableTensor> Empty(TensorType type) const;

  absl::StatusOr<ServerInfo> Info() const;
  // OK if the server says that it is serving.
  absl::Status CheckHealth() const;

  // The same connections, with other options for each call.
  Client With(CallOptions options) const;
  const CallOptions& options() const { return options_; }
  const std::string& address() const;

  // Cancels every copy's calls, and stops a private server. The last copy does this when it goes.
  void Close() const;

 private:
  friend absl::StatusOr<Client> Connect(const std::string&, const ConnectOptions&);
  friend absl::StatusOr<Client> Start(const StartOptions&);

  explicit Client(std::shared_ptr<internal::Connection> connection)
      : connection_(std::move(connection)) {}

  absl::StatusOr<Tensor> RunOne(const Plan& plan, Output output) const;
  absl::StatusOr<std::vector<Tensor>> ListNamed(const std::string& name) const;

  std::shared_ptr<internal::Connection> connection_;
  CallOptions options_;
};

// "HOST:PORT" or "unix:PATH". Nothing is sent before the first call.
absl::StatusOr<Client> Connect(const std::string& address, const ConnectOptions& options = {});

// A private server, which ends when the client closes or this process ends.
absl::StatusOr<Client> Start(const StartOptions& options = {});

// Whether the same call may succeed later, with nothing changed.
bool IsRetryable(const absl::Status& status);

}  // namespace riffle

#endif  // RIFFLE_CLIENT_H_
