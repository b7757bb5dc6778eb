#include "client/tables/keys.h"

#include <algorithm>

#include "client/formats/parallel.h"
#include "client/formats/text_ranks.h"
#include "proto/bytes.h"
#include "proto/elements.h"
#include "proto/host_memory.h"
#include "proto/status.h"

namespace riffle::tables {
namespace {

constexpr int64_t kChunkRows = 1 << 17;

bool HasNan(const Tensor& values) {
  const ElementReader reader{values.bytes().data(), ElementType(values.dtype())};
  for (int64_t i = 0, rows = values.type().elements(); i < rows; ++i) {
    if (reader.type.IsNan(reader.BitsAt(i))) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<Tensor> RankText(int64_t rows,
                                const std::function<std::string_view(int64_t)>& text_at) {
  std::vector<formats::TextChunk> chunks(CeilDiv(rows, kChunkRows));
  formats::RunTasks(std::ssize(chunks), [&](int64_t c) {
    for (int64_t row = c * kChunkRows; row < std::min(rows, (c + 1) * kChunkRows); ++row)
      chunks[c].Add(text_at(row));
    chunks[c].Seal();
  });
  return formats::RankTexts(chunks);
}

absl::Status CheckColumn(const Column& column, int64_t rows) {
  for (const Tensor* tensor :
       {&column.values, column.missing ? &*column.missing : &column.values}) {
    if (tensor->residence() != nullptr || tensor->type().quantization ||
        KindOf(tensor->dtype()) == DtypeKind::kComplex)
      return Invalid("a column must be in this process, and hold bools, integers, floats or times");
    if (tensor->shape() != Shape{rows})
      return Invalid("a column has shape ", ToString(tensor->shape()), ", but there are ", rows,
                     " rows");
    RETURN_IF_ERROR(tensor->type().CheckBytes(std::ssize(tensor->bytes())));
  }
  if (column.missing && column.missing->dtype() != Dtype::kBool)
    return Invalid("a column's `missing` must be bools");
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Filled(const Column& column, uint64_t bits) {
  if (!column.missing) return column.values;
  const TensorType& type = column.values.type();
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(type.bytes()));
  const int64_t rows = type.elements();
  WithUnsigned(WidthOf(type.dtype), [&, missing = column.missing->bytes()]<class Bits>(Bits) {
    formats::RunTasks(CeilDiv(rows, kChunkRows), [&](int64_t c) {
      const auto* from = reinterpret_cast<const Bits*>(column.values.bytes().data());
      for (int64_t i = c * kChunkRows; i < std::min(rows, (c + 1) * kChunkRows); ++i)
        reinterpret_cast<Bits*>(memory.get())[i] =
            missing[i] != std::byte{0} ? static_cast<Bits>(bits) : from[i];
    });
  });
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

absl::StatusOr<Keys> Keys::Of(const std::vector<SortKey>& columns, int64_t rows) {
  Keys keys;
  for (const auto& [column, descending] : columns) {
    RETURN_IF_ERROR(CheckColumn(column, rows));
    const ElementType type(column.values.dtype());
    ASSIGN_OR_RETURN(Tensor values, Filled(column, 0));
    // NaN behaves as a null does, so it can stand for one unless it is a value too.
    if (column.missing && type.has_nan() && !HasNan(values)) {
      ASSIGN_OR_RETURN(values, Filled(column, type.nan()));
    } else if (column.missing) {
      keys.tensors.emplace_back(*column.missing);
      keys.descending.push_back(false);
    }
    keys.tensors.emplace_back(std::move(values));
    keys.descending.push_back(descending);
  }
  return keys;
}

absl::StatusOr<Keys> Keys::Of(const std::vector<Column>& columns, int64_t rows) {
  std::vector<SortKey> ascending;
  ascending.reserve(columns.size());
  for (const Column& column : columns) ascending.push_back({column});
  return Of(ascending, rows);
}

}  // namespace riffle::tables
