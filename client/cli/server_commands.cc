// Commands about a running server and its named tensors.

#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

// Where only a name can be meant, its "@" is optional.
std::string BareName(const std::string& name) { return name.substr(name.starts_with('@') ? 1 : 0); }

}  // namespace

absl::Status Put(Invocation& invocation, const Flags& flags) {
  const std::string name = BareName(flags.name);
  if (name.empty()) return Invalid("--name must not be empty");
  ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("put"));
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load(flags.input));
  return client.Put(x, name).status();
}

absl::Status Get(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Tensor x, invocation.Load("@" + BareName(flags.name)));
  return invocation.Deliver({}, {{"values", x, flags.values_path}});
}

absl::Status List(Invocation& invocation, const Flags& /*flags*/) {
  ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("ls"));
  ASSIGN_OR_RETURN(const std::vector<Tensor> tensors, client.List());
  auto records = nlohmann::ordered_json::array();
  for (const Tensor& tensor : tensors) {
    records.push_back({{"name", tensor.residence()->name},
                       {"dtype", tensor.type().dtype_name()},
                       {"shape", tensor.shape()},
                       {"bytes", tensor.type().bytes()}});
  }
  PrintRecords(std::vector<std::string>{"name", "dtype", "shape", "bytes"}, records,
               invocation.format());
  return absl::OkStatus();
}

absl::Status Remove(Invocation& invocation, const Flags& flags) {
  ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("rm"));
  // A mistyped name removes nothing.
  std::vector<Tensor> tensors;
  for (const std::string& name : flags.names) {
    ASSIGN_OR_RETURN(tensors.emplace_back(), client.Find(BareName(name)));
  }
  for (const Tensor& tensor : tensors) RETURN_IF_ERROR(client.Release(tensor).status());
  return absl::OkStatus();
}

absl::Status Info(Invocation& invocation, const Flags& /*flags*/) {
  ASSIGN_OR_RETURN(const Client client, invocation.AnyServer("auto"));
  ASSIGN_OR_RETURN(const ServerInfo info, client.Info());
  PrintRecord({{"version", info.version},
               {"instance_id", info.instance_id},
               {"device", info.device},
               {"device_name", info.device_name},
               {"memory_limit", info.memory_limit},
               {"memory_used", info.memory_used},
               {"memory_resident", info.memory_resident},
               {"resident_tensors", info.resident_tensors}},
              invocation.format());
  return absl::OkStatus();
}

absl::Status Health(Invocation& invocation, const Flags& /*flags*/) {
  ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("health"));
  RETURN_IF_ERROR(client.CheckHealth());
  std::cout << (invocation.format() == Format::kJson ? R"({"status":"serving"})" : "serving")
            << '\n';
  return absl::OkStatus();
}

}  // namespace riffle::cli
