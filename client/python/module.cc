// riffle._native: the C++ client, with one generic way to add a step. _native.pyi has the types.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "client/formats/layout.h"
#include "client/python/buffers.h"
#include "client/python/calls.h"
#include "client/python/tables.h"
#include "proto/status.h"
#include "riffle/client.h"
#include "riffle/quantized.h"
#include "riffle/topk_stream.h"

namespace riffle::python {
namespace {

namespace nb = nanobind;

using Lengths = std::vector<int64_t>;
// An axis and a block size.
using Grouping = std::optional<std::pair<std::optional<int64_t>, int64_t>>;

struct PyPlan {
  BufferReleaser releaser;
  Plan plan;
};

TensorType TypeOf(std::string_view dtype, std::string time_unit, const Lengths& shape,
                  const Grouping& grouping = {}) {
  const std::optional<Dtype> known = DtypeNamed(dtype);
  if (!known) Check(Invalid("dtype ", Quote(dtype), " is not supported"));
  TensorType type{*known, Shape(shape.begin(), shape.end()), std::move(time_unit)};
  if (grouping) type.quantization = {grouping->first, grouping->second};
  return type;
}

Operand OperandOf(nb::handle object) {
  if (nb::isinstance<PyTensor>(object)) return nb::cast<const PyTensor&>(object).tensor;
  return nb::cast<const Value&>(object);
}

Argument ArgumentOf(nb::handle field, nb::handle value) {
  const auto name = nb::cast<std::string_view>(field);
  if (value.is_none()) return {name, std::monostate()};
  if (nb::isinstance<nb::bool_>(value)) return {name, nb::cast<bool>(value)};
  if (nb::isinstance<nb::int_>(value)) return {name, nb::cast<int64_t>(value)};
  if (nb::isinstance<nb::float_>(value)) return {name, nb::cast<double>(value)};
  if (nb::isinstance<nb::str>(value)) return {name, nb::cast<std::string>(value)};
  if (!nb::isinstance<nb::list>(value)) return {name, OperandOf(value)};
  if (std::vector<bool> flags; nb::try_cast(value, flags, /*convert=*/false))
    return {name, std::move(flags)};
  if (nb::isinstance<nb::int_>(value[0])) return {name, nb::cast<Lengths>(value)};
  if (nb::isinstance<nb::float_>(value[0])) return {name, nb::cast<std::vector<double>>(value)};
  std::vector<Operand> operands;
  for (const nb::handle each : value) operands.push_back(OperandOf(each));
  return {name, std::move(operands)};
}

nb::list ListOf(std::vector<Tensor> tensors) {
  nb::list list;
  for (Tensor& tensor : tensors) list.append(PyTensor(std::move(tensor)));
  return list;
}

// NumPy's own DLPack import has no bfloat16; this gives its bits.
nb::object Bfloat16Bits(nb::handle exporter) {
  nb::ndarray<nb::ro, nb::device::cpu> array;
  constexpr auto kBfloat = static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat);
  if (!nb::try_cast(exporter, array, /*convert=*/false) || array.dtype().code != kBfloat)
    return nb::none();
  const std::vector<size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return nb::ndarray<nb::numpy, const uint16_t>(array.data(), shape.size(), shape.data(),
                                                nb::cast(array), array.stride_ptr())
      .cast();
}

void DefineTensors(nb::module_& module) {
  DefineTensor(module)
      .def(
          "__init__",
          [](PyTensor* self, nb::handle buffer, std::string_view dtype, std::string time_unit,
             const Lengths& shape, const Grouping& grouping) {
            new (self)
                PyTensor(ViewBuffer(buffer, TypeOf(dtype, std::move(time_unit), shape, grouping)));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("parts",
           [](const PyTensor& self) {
             const QuantizedParts parts = Unwrap(PartsOf(self.tensor));
             return ListOf({parts.packed, parts.scale, parts.zero_point});
           })
      .def("codes", [](const PyTensor& self) { return PyTensor(Unwrap(CodesOf(self.tensor))); })
      .def_prop_ro("nbytes", [](const PyTensor& self) { return self.tensor.type().bytes(); })
      .def_prop_ro("quantization",
                   [](const PyTensor& self) -> Grouping {
                     const std::optional<Quantization>& grouping = self.tensor.type().quantization;
                     if (!grouping) return std::nullopt;
                     return std::pair(grouping->axis, grouping->block_size);
                   })
      .def_prop_ro("dtype", [](const PyTensor& self) { return self.tensor.type().dtype_name(); })
      .def_prop_ro("shape",
                   [](const PyTensor& self) {
                     return Lengths(self.tensor.shape().begin(), self.tensor.shape().end());
                   })
      .def_prop_ro("residence", [](const PyTensor& self) -> nb::object {
        const Residence* place = self.tensor.residence();
        if (place == nullptr) return nb::none();
        return nb::make_tuple(nb::bytes(place->handle.data(), place->handle.size()), place->name,
                              place->instance_id);
      });
  module.def(
      "from_codes",
      [](const std::vector<PyTensor>& given, std::string_view dtype, Axis axis,
         std::optional<int64_t> block_size) {
        const CodeOptions options{TypeOf(dtype, "", {}).dtype, axis, block_size};
        return PyTensor(
            Unwrap(FromCodes(given.at(0).tensor, given.at(1).tensor, given.at(2).tensor, options)));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("from_column_major", [](const PyTensor& stored) {
    return PyTensor(Unwrap(
        Unlocked([&] { return formats::Normalize(stored.tensor, {.column_major = true}); })));
  });
  module.def("bfloat16_bits", Bfloat16Bits);
  module.def("has_dtype", [](std::string_view name) { return DtypeNamed(name).has_value(); });
}

void DefinePlans(nb::module_& module) {
  nb::class_<Value>(module, "Value").def_ro("step", &Value::step).def_ro("result", &Value::result);
  nb::class_<PyPlan>(module, "Plan")
      .def(nb::init<>())
      .def("add_step", [](PyPlan& self, std::string_view operation, const nb::dict& fields,
                          const std::vector<std::string>& results) {
        std::vector<Argument> arguments;
        arguments.reserve(fields.size());
        for (const auto [field, value] : fields) arguments.push_back(ArgumentOf(field, value));
        const Value step = self.plan.AddStep(operation, arguments);
        nb::list values;
        for (const std::string& result : results)
          values.append(Value{step.plan_id, step.step, result});
        return values;
      });
}

nb::list Run(const Client& client, const nb::tuple& options, const PyPlan& built,
             const nb::list& values, std::optional<bool> keep, const std::string& name) {
  const BufferReleaser releaser;
  std::vector<Output> outputs;
  for (const nb::handle value : values) {
    outputs.emplace_back(OperandOf(value)).keep = keep;
    outputs.back().name = name;
  }
  // A copy, since another thread may add steps once the GIL is released.
  return ListOf(Invoke(client, options,
                       [&, plan = built.plan](const Client& c) { return c.Run(plan, outputs); }));
}

nb::dict Info(const Client& client, const nb::tuple& options) {
  const ServerInfo info = Invoke(client, options, std::mem_fn(&Client::Info));
  nb::dict fields;
  fields["version"] = info.version;
  fields["instance_id"] = info.instance_id;
  fields["device"] = info.device;
  fields["device_name"] = info.device_name;
  fields["memory_limit"] = info.memory_limit;
  fields["memory_used"] = info.memory_used;
  fields["memory_resident"] = info.memory_resident;
  fields["resident_tensors"] = info.resident_tensors;
  return fields;
}

void DefineClient(nb::module_& module) {
  nb::class_<Client>(module, "Client")
      .def_prop_ro("address", &Client::address)
      .def("run", Run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("info", Info)
      .def("find",
           [](const Client& self, const nb::tuple& options, const std::string& name) {
             return PyTensor(Invoke(self, options, [&](const Client& c) { return c.Find(name); }));
           })
      .def("named",
           [](const Client& self, const nb::tuple& options) {
             return ListOf(Invoke(self, options, std::mem_fn(&Client::List)));
           })
      .def("release",
           [](const Client& self, const nb::tuple& options, const PyTensor& x) {
             return Invoke(self, options, [&](const Client& c) { return c.Release(x.tensor); });
           })
      .def("share", [](const Client& self, const PyTensor& x) { self.Share(x.tensor); })
      .def(
          "adopt",
          [](const Client& self, std::string_view dtype, std::string time_unit,
             const Lengths& shape, const Grouping& grouping, const nb::bytes& handle,
             std::string name, std::string instance_id) {
            return PyTensor(Unwrap(self.Adopt(
                TypeOf(dtype, std::move(time_unit), shape, grouping),
                {{handle.c_str(), handle.size()}, std::move(name), std::move(instance_id)})));
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("empty",
           [](const Client& self, std::string_view dtype, std::string time_unit,
              const Lengths& shape) {
             const TensorType type = TypeOf(dtype, std::move(time_unit), shape);
             return PyTensor(Unwrap(Unlocked([&] { return self.Empty(type); })).tensor);
           })
      .def("close", [](const Client& self) { Unlocked([&] { self.Close(); }); });

  module.def(
      "connect",
      [](const std::string& address, std::optional<int> max_connections, bool share_memory,
         const std::array<std::optional<std::string>, 4>& secrets, std::optional<bool> tls) {
        const auto& [token, ca_file, cert_file, key_file] = secrets;
        return Unwrap(Connect(address, {.credentials = {token, ca_file, cert_file, key_file, tls},
                                        .max_connections = max_connections,
                                        .share_memory = share_memory}));
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "start", [](std::string device, std::vector<std::string> arguments, std::string server_path) {
        const StartOptions options{std::move(device), std::move(arguments), std::move(server_path)};
        return Unwrap(Unlocked([&] { return Start(options); }));
      });
}

void DefineTopKStream(nb::module_& module) {
  nb::class_<TopKStream>(module, "TopKStream")
      .def(
          "__init__",
          [](TopKStream* self, int64_t k, Axis axis, bool largest, bool nans_first) {
            new (self) TopKStream({k, axis, largest, nans_first ? Nans::kFirst : Nans::kLast});
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("add",
           [](TopKStream& self, const Client& client, const nb::tuple& options,
              const PyTensor& shard) {
             absl::Status status;
             CallBlocking(client, options,
                          [&](const Client& c) { status = self.Add(c, shard.tensor); });
             Check(status);
           })
      .def("result", [](const TopKStream& self) {
        const Selected<Tensor> best = Unwrap(self.Result());
        return ListOf({best.values, best.indices});
      });
}

}  // namespace
}  // namespace riffle::python

NB_MODULE(_native, module) {
  // A client that is still open when Python exits is no leak.
  nanobind::set_leak_warnings(false);
  module.attr("version") = RIFFLE_VERSION;
  riffle::python::DefineTensors(module);
  riffle::python::DefinePlans(module);
  riffle::python::DefineClient(module);
  riffle::python::DefineTopKStream(module);
  riffle::python::DefineTables(module);
}
