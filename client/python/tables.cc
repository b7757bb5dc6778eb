// riffle._native's table queries. A column is (values, missing or None).

#include "client/python/tables.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "client/python/buffers.h"
#include "client/python/calls.h"
#include "riffle/tables.h"

namespace riffle::python {
namespace {

namespace nb = nanobind;

using PyColumn = std::pair<PyTensor, std::optional<PyTensor>>;
using PyColumns = std::vector<PyColumn>;

std::vector<Column> ColumnsOf(const PyColumns& given) {
  std::vector<Column> columns;
  for (const auto& [values, missing] : given)
    columns.push_back({values.tensor, missing ? std::optional(missing->tensor) : std::nullopt});
  return columns;
}

std::vector<tables::SortKey> KeysOf(const PyColumns& given, const std::vector<bool>& descending) {
  std::vector<tables::SortKey> keys;
  for (Column& column : ColumnsOf(given))
    keys.push_back({std::move(column), descending.at(keys.size())});
  return keys;
}

std::pair<PyTensor, PyColumns> FromSummary(const tables::Summary& summary) {
  PyColumns columns;
  for (const Column& column : summary.columns)
    columns.emplace_back(column.values,
                         column.missing ? std::optional(PyTensor(*column.missing)) : std::nullopt);
  return {PyTensor(summary.rows), std::move(columns)};
}

// From the buffers of an Arrow large_binary array.
PyTensor RankText(const PyTensor& offsets, const PyTensor& bytes) {
  const std::span starts = offsets.tensor.values<int64_t>();
  const std::string_view all(reinterpret_cast<const char*>(bytes.tensor.bytes().data()),
                             bytes.tensor.bytes().size());
  return PyTensor(Unwrap(Unlocked([&] {
    return tables::RankText(std::ssize(starts) - 1, [&](int64_t i) {
      return all.substr(starts[i], starts[i + 1] - starts[i]);
    });
  })));
}

}  // namespace

void DefineTables(nb::module_& module) {
  module.def("rank_text", RankText);
  module.def("quantile_name", tables::QuantileName);
  module.def("table_sort", [](const Client& client, const nb::tuple& options, const PyColumns& by,
                              const std::vector<bool>& descending) {
    return PyTensor(Invoke(
        client, options, [&](const Client& c) { return tables::Sort(c, KeysOf(by, descending)); }));
  });
  module.def("table_topk",
             [](const Client& client, const nb::tuple& options, int64_t k, const PyColumns& by,
                const std::vector<bool>& descending, const PyColumns& per) {
               return PyTensor(Invoke(client, options, [&](const Client& c) {
                 return tables::TopK(c, k, KeysOf(by, descending), ColumnsOf(per));
               }));
             });
  module.def("table_quantile",
             [](const Client& client, const nb::tuple& options, const std::vector<double>& q,
                const PyColumns& of, const PyColumns& per) {
               return FromSummary(Invoke(client, options, [&](const Client& c) {
                 return tables::Quantile(c, q, ColumnsOf(of), ColumnsOf(per));
               }));
             });
  module.def(
      "table_unique", [](const Client& client, const nb::tuple& options, const PyColumns& by) {
        return FromSummary(Invoke(
            client, options, [&](const Client& c) { return tables::Unique(c, ColumnsOf(by)); }));
      });
  module.def("table_sample", [](const Client& client, const nb::tuple& options, int64_t rows,
                                int64_t n, const PyColumns& weights, const PyColumns& per,
                                const std::vector<int64_t>& seed) {
    tables::SampleOptions sample{.n = n, .per = ColumnsOf(per)};
    if (!weights.empty()) sample.weights = ColumnsOf(weights)[0];
    if (!seed.empty()) sample.draws.seed = seed[0];
    return PyTensor(
        Invoke(client, options, [&](const Client& c) { return tables::Sample(c, rows, sample); }));
  });
}

}  // namespace riffle::python
