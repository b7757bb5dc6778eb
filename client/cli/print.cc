#include "client/cli/print.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

#include "client/cli/batches.h"
#include "client/cli/cells.h"
#include "client/formats/records.h"
#include "proto/status.h"
#include "riffle/quantized.h"

namespace riffle::cli {
namespace {

int64_t Characters(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void PrintNested(const Tensor& tensor, int axis, int64_t& position) {
  if (axis == tensor.type().rank()) {
    std::cout << CellJson(tensor, position++);
    return;
  }
  std::cout << '[';
  for (int64_t i = 0; i < tensor.shape()[axis] && std::cout; ++i) {
    if (i > 0) std::cout << ',';
    PrintNested(tensor, axis + 1, position);
  }
  std::cout << ']';
}

std::string PlainText(const nlohmann::ordered_json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace

bool IsAligned(Format format) {
  return format == Format::kAuto ? isatty(STDOUT_FILENO) != 0 : format == Format::kTable;
}

// Row -1 is the header.
absl::Status PrintColumns(const std::vector<PrintedColumn>& columns, int64_t rows, Format format) {
  const bool aligned = IsAligned(format);
  const bool escaped = aligned || isatty(STDOUT_FILENO) != 0;
  const auto cell = [&](size_t column, int64_t row) {
    std::string text = row < 0 ? columns[column].name : columns[column].cell(row);
    if (escaped) text = Escape(text);
    return aligned ? text : formats::CsvCell(std::move(text), ',');
  };
  std::vector<int64_t> widths(columns.size());
  for (int64_t row = -1; aligned && row < rows; ++row) {
    for (size_t c = 0; c < columns.size(); ++c)
      widths[c] = std::max(widths[c], Characters(cell(c, row)));
  }
  const auto add_row = [&](int64_t row, std::string& lines) {
    for (size_t c = 0; c < columns.size(); ++c) {
      const std::string text = cell(c, row);
      const bool last = c + 1 == columns.size();
      const size_t padding = aligned ? widths[c] - Characters(text) : 0;
      if (!columns[c].left_aligned) lines.append(padding, ' ');
      lines += text;
      if (columns[c].left_aligned && !last) lines.append(padding, ' ');
      if (!last && !(aligned && c + 2 == columns.size() && cell(c + 1, row).empty()))
        lines += aligned ? "  " : ",";
    }
    lines += '\n';
  };
  return PrintInBatches(rows, [&](int64_t begin, int64_t end, std::string& lines) {
    for (int64_t row = begin == 0 ? -1 : begin; row < end; ++row) add_row(row, lines);
    return absl::OkStatus();
  });
}

absl::Status PrintTensors(std::span<const NamedTensor> tensors, Format format) {
  if (const Tensor& first = tensors.front().tensor; first.type().quantization) {
    if (format != Format::kJson)
      return Invalid(
          "a quantized result has scales as well as codes; write it with -o FILE.safetensors, or "
          "use --format json");
    ASSIGN_OR_RETURN(const Tensor codes, CodesOf(first));
    ASSIGN_OR_RETURN(const QuantizedParts parts, PartsOf(first));
    return PrintTensors(
        std::to_array<NamedTensor>(
            {{"codes", codes}, {"scale", parts.scale}, {"zero_point", parts.zero_point}}),
        format);
  }
  if (format == Format::kJson) {
    for (char separator = '{'; const auto& [name, tensor] : tensors) {
      std::cout << std::exchange(separator, ',') << '"' << name << "\":";
      int64_t position = 0;
      PrintNested(tensor, 0, position);
    }
    std::cout << "}\n";
    return absl::OkStatus();
  }
  const TensorType& type = tensors.front().tensor.type();
  std::vector<PrintedColumn> columns;
  if (tensors.back().name == "offsets") {
    columns.push_back({"segment", [offsets = tensors.back().tensor.values<int64_t>()](int64_t row) {
                         return Text(std::ranges::upper_bound(offsets, row) - offsets.begin() - 1);
                       }});
    tensors = tensors.first(tensors.size() - 1);
  }
  int64_t stride = type.elements();
  for (int axis = 0; type.rank() > 1 && axis < type.rank(); ++axis) {
    const int64_t length = type.shape[axis];
    stride /= std::max<int64_t>(length, 1);
    columns.push_back(
        {Text("axis", axis), [=](int64_t row) { return Text(row / stride % length); }});
  }
  for (const NamedTensor& named : tensors) {
    columns.push_back({named.name, [&named](int64_t row) { return CellText(named.tensor, row); }});
  }
  return PrintColumns(columns, type.elements(), format);
}

absl::Status PrintRecords(std::span<const std::string> keys, const nlohmann::ordered_json& records,
                          Format format) {
  if (format == Format::kJson) {
    std::cout << records.dump() << '\n';
    return absl::OkStatus();
  }
  std::vector<PrintedColumn> columns;
  for (const std::string& key : keys) {
    columns.push_back({key, [&](int64_t row) { return PlainText(records[row][key]); },
                       records.empty() || !records.front()[key].is_number()});
  }
  return PrintColumns(columns, static_cast<int64_t>(records.size()), format);
}

absl::Status PrintRecord(const nlohmann::ordered_json& record, Format format) {
  if (format == Format::kJson) return PrintRecords({}, record, format);
  nlohmann::ordered_json rows;
  for (const auto& [key, value] : record.items()) rows.push_back({{"key", key}, {"value", value}});
  return PrintRecords(std::vector<std::string>{"key", "value"}, rows, format);
}

}  // namespace riffle::cli
