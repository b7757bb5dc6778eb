#include "client/tables/keys.h"

#include <algorithm>
#include <atomic>

#include "client/formats/parallel.h"
#include "client/formats/text_ranks.h"
#include "proto/bytes.h"
#include "proto/elements.h"
#include "proto/host_memory.h"
#include "proto/status.h"

namespace riffle::tables {
namespace {

constexpr int64_t kChunkRows = 1 << 17;
constexpr int kLineRows = 8;
constexpr int kPageRows = 512;

bool HasNan(const Tensor& values) {
  const ElementReader reader{values.bytes().data(), ElementType(values.dtype())};
  for (int64_t i = 0, rows = values.type().elements(); i < rows; ++i) {
    if (reader.type.IsNan(reader.BitsAt(i))) return true;
  }
  return false;
}

// Says whether every number fits.
template <class Narrow>
bool CopyNarrowed(std::span<const int64_t> from, std::span<std::byte> bytes) {
  std::atomic<bool> fit = true;
  formats::RunTasks(CeilDiv(std::ssize(from), kChunkRows), [&](int64_t c) {
    const int64_t* wide = from.data();
    auto* narrow = reinterpret_cast<Narrow*>(bytes.data());
    const int64_t end = fit ? std::min(std::ssize(from), (c + 1) * kChunkRows) : 0;
    int64_t lost = 0;
    const auto copy = [&](int64_t i) {
      narrow[i] = static_cast<Narrow>(wide[i]);
      lost |= narrow[i] ^ wide[i];
    };
    int64_t i = c * kChunkRows;
    // A page ahead, since a processor's own prefetching stops at the end of each.
    for (; i + kPageRows < end; i += kLineRows) {
      __builtin_prefetch(wide + i + kPageRows, 0, 2);
#pragma GCC unroll 8
      for (int j = 0; j < kLineRows; ++j) copy(i + j);
    }
    for (; i < end; ++i) copy(i);
    if (lost != 0) fit = false;
  });
  return fit;
}

// Data frames hold small integers as int64, and sending those would take most of a query's time.
absl::StatusOr<Tensor> Narrowed(const Client& client, const Tensor& keys) {
  constexpr size_t kSamples = 1000;
  if (keys.dtype() != Dtype::kInt64 || keys.type().elements() < kChunkRows) return keys;
  const std::span values = keys.values<int64_t>();
  int64_t reach = 0;
  for (size_t i = 0; i < values.size(); i += values.size() / kSamples)
    reach |= values[i] < 0 ? ~values[i] : values[i];
  if (reach > INT32_MAX) return keys;
  const bool is_short = reach <= INT16_MAX;
  ASSIGN_OR_RETURN(const WritableTensor narrow,
                   client.Empty({is_short ? Dtype::kInt16 : Dtype::kInt32, keys.shape()}));
  return (is_short ? CopyNarrowed<int16_t> : CopyNarrowed<int32_t>)(values, narrow.bytes)
             ? narrow.tensor
             : keys;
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
  return formats::RankTexts(std::move(chunks));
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

absl::StatusOr<Keys> Keys::Of(const Client& client, const std::vector<SortKey>& columns,
                              int64_t rows) {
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
    ASSIGN_OR_RETURN(keys.tensors.emplace_back(Tensor()), Narrowed(client, values));
    keys.descending.push_back(descending);
  }
  return keys;
}

absl::StatusOr<Keys> Keys::Of(const Client& client, const std::vector<Column>& columns,
                              int64_t rows) {
  std::vector<SortKey> ascending;
  ascending.reserve(columns.size());
  for (const Column& column : columns) ascending.push_back({column});
  return Of(client, ascending, rows);
}

}  // namespace riffle::tables
