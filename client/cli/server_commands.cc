// Commands about a running server and its named tensors.

#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "proto/status.h"

namespace riffle::cli {
namespace {

// Where only a name can be meant, its "@" is optional.
std::string BareName(const std::string& name) { return name.substr(name.starts_with('@') ? 1 : 0); }

struct Put {
  void Define(Flags& flags) {
    DefineInput(flags, input);
    flags.Text("--name", name, "It replaces any tensor of that name").Required();
  }

  absl::Status Run(Invocation& invocation) const {
    if (BareName(name).empty()) return Invalid("--name must not be empty");
    ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("put"));
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load(input));
    return client.Put(x, BareName(name)).status();
  }

  std::string input;
  std::string name;
};

struct Get {
  void Define(Flags& flags) {
    flags.Text("name", name, "The tensor's name").Required();
    DefineOutput(flags, output);
  }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Tensor x, invocation.Load("@" + BareName(name)));
    return invocation.Deliver({}, {{"values", x, output}});
  }

  std::string name;
  std::string output;
};

struct List {
  static absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("ls"));
    ASSIGN_OR_RETURN(const std::vector<Tensor> tensors, client.List());
    auto records = nlohmann::ordered_json::array();
    for (const Tensor& tensor : tensors) {
      records.push_back({{"name", tensor.residence()->name},
                         {"dtype", tensor.type().dtype_name()},
                         {"shape", tensor.shape()},
                         {"bytes", tensor.type().bytes()}});
    }
    return PrintRecords(std::vector<std::string>{"name", "dtype", "shape", "bytes"}, records,
                        invocation.format());
  }
};

struct Remove {
  void Define(Flags& flags) { flags.Texts("names", names, "Their names").Required(); }

  absl::Status Run(Invocation& invocation) const {
    ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("rm"));
    // A mistyped name removes nothing.
    std::vector<Tensor> tensors;
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(tensors.emplace_back(), client.Find(BareName(name)));
    }
    for (const Tensor& tensor : tensors) RETURN_IF_ERROR(client.Release(tensor).status());
    return absl::OkStatus();
  }

  std::vector<std::string> names;
};

struct Info {
  static absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Client client, invocation.AnyServer("auto"));
    ASSIGN_OR_RETURN(const ServerInfo info, client.Info());
    return PrintRecord({{"version", info.version},
                        {"instance_id", info.instance_id},
                        {"device", info.device},
                        {"device_name", info.device_name},
                        {"memory_limit", info.memory_limit},
                        {"memory_used", info.memory_used},
                        {"memory_resident", info.memory_resident},
                        {"resident_tensors", info.resident_tensors}},
                       invocation.format());
  }
};

struct Health {
  static absl::Status Run(Invocation& invocation) {
    ASSIGN_OR_RETURN(const Client client, invocation.NamedServer("health"));
    RETURN_IF_ERROR(client.CheckHealth());
    std::cout << (invocation.format() == Format::kJson ? R"({"status":"serving"})" : "serving")
              << '\n';
    return absl::OkStatus();
  }
};

}  // namespace

void AddServerCommands(Parser& parser) {
  parser.Add<Put>("put", "Keep a tensor on the server under a name", "scores.npy --name scores");
  parser.Add<Get>("get", "Fetch a named tensor", "scores -o scores.npy");
  parser.Add<List>("ls", "List the named tensors", "--server gpu-node:7433");
  parser.Add<Remove>("rm", "Remove named tensors", "scores");
  parser.Add<Info>("info", "Describe the server and its memory", "--format json");
  parser.Add<Health>("health", "Exit with 0 if the server is serving", "--server 127.0.0.1:7433");
}

}  // namespace riffle::cli
