#include "riffle/client.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>

#include "client/connection.h"
#include "client/plan_call.h"
#include "client/process.h"
#include "proto/convert.h"
#include "proto/status.h"
#include "proto/thread_pool.h"
#include "riffle/v1/service.pb.h"

namespace riffle {
namespace {

using internal::MethodName;

constexpr int kHandleBytes = 16;
constexpr int kMaxAsyncCalls = 64;

}  // namespace

absl::StatusOr<Client> Connect(const std::string& address, const ConnectOptions& options) {
  ASSIGN_OR_RETURN(const auto route, internal::Route::To(address, options.credentials));
  return Client(internal::Connection::Create(route, options, nullptr));
}

absl::StatusOr<Client> Start(const StartOptions& options) {
  ASSIGN_OR_RETURN(auto server, internal::PrivateServer::Start(options));
  const internal::Route route{server->address()};
  return Client(internal::Connection::Create(route, {}, std::move(server)));
}

bool IsRetryable(const absl::Status& status) {
  return !IsPermanent(status) &&
         (absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
          absl::IsDeadlineExceeded(status));
}

Outputs Client::Run(const Plan& plan, const std::vector<Output>& outputs) const {
  RETURN_IF_ERROR(plan.state_->first_error);
  internal::PlanState state = *plan.state_;
  state.SeedUnseededSteps();
  for (const Output& output : outputs) {
    RETURN_IF_ERROR(state.Refer(output.value, *state.message.add_outputs()->mutable_value()));
  }
  const bool any_resident = std::ranges::any_of(state.message.inputs(), &v1::Tensor::has_resident);
  for (int i = 0; const Output& output : outputs) {
    v1::Output& message = *state.message.mutable_outputs(i++);
    if (!output.keep.value_or(any_resident || !output.name.empty())) continue;
    if (!IsUtf8(output.name)) return Invalid("a tensor's name must be UTF-8");
    message.mutable_keep()->set_handle(RandomHex(kHandleBytes));
    message.mutable_keep()->set_name(output.name);
  }
  return internal::RunPlan(*connection_, std::move(state), options_);
}

void Client::RunAsync(const Plan& plan, std::vector<Output> outputs,
                      std::function<void(Outputs)> done) const {
  if (const absl::Status begun = connection_->Begin(); !begun.ok()) return done(begun);
  static auto* const threads = new ThreadPool(kMaxAsyncCalls);
  threads->Run([client = *this, plan, outputs = std::move(outputs), done = std::move(done),
                queued = Clock::now()]() mutable {
    if (auto& timeout = client.options_.timeout)
      *timeout -= absl::FromChrono(Clock::now() - queued);
    done(client.Run(plan, outputs));
  });
}

std::future<Outputs> Client::RunAsync(const Plan& plan, std::vector<Output> outputs) const {
  const auto promise = std::make_shared<std::promise<Outputs>>();
  std::future<Outputs> future = promise->get_future();
  RunAsync(plan, std::move(outputs),
           [promise](Outputs got) { promise->set_value(std::move(got)); });
  return future;
}

absl::StatusOr<Tensor> Client::RunOne(const Plan& plan, Output output) const {
  ASSIGN_OR_RETURN(std::vector<Tensor> tensors, Run(plan, {std::move(output)}));
  return std::move(tensors.front());
}

absl::StatusOr<Tensor> Client::Put(const Tensor& x, std::string name) const {
  Output output(x);
  output.keep = true;
  output.name = std::move(name);
  return RunOne({}, std::move(output));
}

absl::StatusOr<Tensor> Client::Get(const Tensor& x) const {
  if (x.residence() == nullptr) return x;
  Output output(x);
  output.keep = false;
  return RunOne({}, std::move(output));
}

absl::StatusOr<std::vector<Tensor>> Client::ListNamed(const std::string& name) const {
  v1::ListRequest request;
  request.set_name(name);
  v1::ListResponse response;
  RETURN_IF_ERROR(connection_->Call(MethodName("List"), request, response, options_));
  std::vector<Tensor> tensors;
  for (const v1::Tensor& listed : response.tensors()) {
    ASSIGN_OR_RETURN(TensorType type, TypeOf(listed));
    tensors.push_back(
        connection_->Hold(std::move(type), internal::ResidenceOf(listed.resident()), 0));
  }
  return tensors;
}

absl::StatusOr<std::vector<Tensor>> Client::List() const { return ListNamed(""); }

absl::StatusOr<Tensor> Client::Find(const std::string& name) const {
  if (name.empty() || !IsUtf8(name)) return Invalid("a tensor's name must be UTF-8, and not empty");
  ASSIGN_OR_RETURN(std::vector<Tensor> found, ListNamed(name));
  if (found.size() != 1) return internal::Unexpected("it did not list exactly one tensor");
  return std::move(found.front());
}

absl::StatusOr<bool> Client::Release(const Tensor& x) const {
  if (x.residence() == nullptr) return Invalid("only a resident tensor can be released");
  v1::ReleaseRequest request;
  internal::SetResident(*x.residence(), *request.add_tensors());
  v1::ReleaseResponse response;
  RETURN_IF_ERROR(connection_->Call(MethodName("Release"), request, response, options_));
  return response.released() > 0;
}

void Client::Share(const Tensor& x) const {
  if (x.residence() != nullptr && !internal::ForkedAfterGrpc()) {
    connection_->leases().Share(x.residence()->handle);
  }
}

absl::StatusOr<Tensor> Client::Adopt(TensorType type, Residence residence) const {
  RETURN_IF_ERROR(type.Validate());
  // In a forked child the tensor's first use fails, which is a better time than this to hear of it.
  if (!connection_->Begin().ok())
    return Tensor(std::move(type), std::make_shared<Residence>(std::move(residence)));
  Tensor adopted = connection_->Hold(std::move(type), std::move(residence), /*lease_seconds=*/0);
  Share(adopted);
  return adopted;
}

absl::StatusOr<WritableTensor> Client::Empty(TensorType type) const {
  RETURN_IF_ERROR(type.Validate());
  if (internal::ForkedAfterGrpc()) return internal::StartGrpc();
  const int64_t bytes = type.bytes();
  std::shared_ptr<std::byte> memory;
  if (bytes > connection_->options().inline_bytes) {
    if (const auto segment = connection_->memory().NewArray(bytes))
      memory = {segment, segment->data()};
  }
  if (memory == nullptr) {
    ASSIGN_OR_RETURN(memory, connection_->memory().AllocatePrivate(bytes));
  }
  const std::span writable(memory.get(), bytes);
  return WritableTensor{Tensor(std::move(type), writable, std::move(memory)), writable};
}

absl::StatusOr<ServerInfo> Client::Info() const {
  RETURN_IF_ERROR(connection_->Begin());
  connection_->ReleaseDropped();  // So that the figures leave them out.
  v1::InfoResponse info;
  RETURN_IF_ERROR(connection_->Call(MethodName("Info"), v1::InfoRequest(), info, options_));
  return ServerInfo{.version = info.version(),
                    .instance_id = info.instance_id(),
                    .device = info.device(),
                    .device_name = info.device_name(),
                    .memory_limit = static_cast<int64_t>(info.memory_limit()),
                    .memory_used = static_cast<int64_t>(info.memory_used()),
                    .memory_resident = static_cast<int64_t>(info.memory_resident()),
                    .resident_tensors = static_cast<int64_t>(info.resident_tensors())};
}

absl::Status Client::CheckHealth() const {
  // On the wire, the health service's reply is one number, as this message is.
  constexpr uint32_t kServing = 1;
  google::protobuf::UInt32Value health;
  RETURN_IF_ERROR(connection_->Call("/grpc.health.v1.Health/Check", google::protobuf::Empty(),
                                    health, options_));
  if (health.value() == kServing) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable, "the server at ", Escape(address()),
               " is not serving");
}

Client Client::With(CallOptions options) const {
  Client other(connection_);
  other.options_ = std::move(options);
  return other;
}

const std::string& Client::address() const { return connection_->address(); }

void Client::Close() const { connection_->Close(); }

}  // namespace riffle
