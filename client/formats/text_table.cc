// Threads parse chunks that start after a line break. One that turns out to have started inside a
// quoted cell is parsed again. Cells are converted as the first rows suggest; if the whole column
// says otherwise, the text is read once more.

#include "client/formats/text_table.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "client/formats/parallel.h"
#include "client/formats/text_ranks.h"
#include "proto/bytes.h"
#include "proto/elements.h"
#include "proto/host_memory.h"

namespace riffle::formats {
namespace {

constexpr size_t kFirstLookBytes = 1 << 15;

struct Field {
  ColumnRequest request;
  Reading reading = Reading::kText;
};

// One column of one chunk.
class Cells {
 public:
  void Add(const Field& field, std::string_view text, size_t offset, const ReadOptions& options) {
    const ColumnType type = field.request.type;
    const bool is_missing = (type == ColumnType::kText ? text.empty() : IsMissing(text)) ||
                            std::ranges::contains(options.missing, text);
    if (is_missing) gaps.push_back(std::max(bits.size(), texts.rows()));
    if (field.reading == Reading::kText) {
      const uint32_t number = texts.Add(text);
      if (number == entries_.size()) entries_.emplace_back(ClassifyAs(type, text));
      if (!is_missing) census.Add(entries_[number], text, offset);
    } else {
      const Cell cell = is_missing ? Cell{} : ClassifyAs(type, text);
      bits.push_back(field.reading == Reading::kWithPoint ? std::bit_cast<int64_t>(cell.with_point)
                     : field.reading == Reading::kWithComma
                         ? std::bit_cast<int64_t>(cell.with_comma)
                         : cell.integer);
      if (!is_missing) census.Add(Census::Entry(cell), text, offset);
    }
  }

  void Seal() {
    texts.Seal();
    entries_ = std::vector<Census::Entry>();
  }

  Census census;  // The same under every reading.
  std::vector<int64_t> bits;
  TextChunk texts;
  std::vector<uint32_t> gaps;  // The rows that are missing.

 private:
  std::vector<Census::Entry> entries_;  // Of each distinct text.
};

struct Chunk {
  size_t begin = 0;
  size_t end = 0;
  std::vector<uint64_t> spans;
  std::vector<Cells> columns;
  std::optional<Flaw> flaw;
};

// The rows that start from `begin` up to `limit`.
Chunk ParseChunk(const Dialect& dialect, std::span<const Field> fields, const ReadOptions& options,
                 size_t begin, size_t limit) {
  const size_t width = dialect.columns.size();
  RecordReader reader(dialect.source);
  Chunk chunk{begin, begin, {}, std::vector<Cells>(fields.size())};
  // Pages that are never touched cost nothing, while growing would touch them all twice.
  const size_t most_rows = (limit - std::min(begin, limit)) / std::max(width, size_t{8});
  chunk.spans.reserve(most_rows);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].reading != Reading::kText) chunk.columns[i].bits.reserve(most_rows);
  }
  while (chunk.end < std::min(limit, dialect.source.text.size())) {
    const size_t offset = chunk.end;
    chunk.flaw = reader.Read(chunk.end);
    if (chunk.flaw) break;
    if (reader.is_empty()) continue;
    if (reader.cells().size() != width) {
      chunk.flaw = WrongWidth(offset, reader.cells().size(), width);
      break;
    }
    chunk.spans.push_back(offset << TextTable::kLengthBits | reader.raw().size());
    for (size_t i = 0; i < fields.size(); ++i)
      chunk.columns[i].Add(fields[i], reader.cells()[fields[i].request.place], offset, options);
  }
  for (Cells& cells : chunk.columns) cells.Seal();
  return chunk;
}

absl::StatusOr<std::vector<Chunk>> ParseAll(const Dialect& dialect, std::span<const Field> fields,
                                            const ReadOptions& options) {
  const Delimited& source = dialect.source;
  std::vector<size_t> starts = {dialect.body};
  while (starts.back() < source.text.size())
    starts.push_back(source.LineEnd(starts.back() + options.chunk_bytes));
  std::vector<Chunk> chunks(starts.size() - 1);
  std::mutex mutex;
  RunTasks(std::ssize(chunks), [&](int64_t i) {
    chunks[i] = ParseChunk(dialect, fields, options, starts[i], starts[i + 1]);
    const std::scoped_lock lock(mutex);
    if (options.on_read) options.on_read(source.text.substr(starts[i], starts[i + 1] - starts[i]));
  });
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (i > 0 && chunks[i].begin != chunks[i - 1].end)
      chunks[i] = ParseChunk(dialect, fields, options, chunks[i - 1].end, starts[i + 1]);
    if (const std::optional<Flaw>& flaw = chunks[i].flaw) return flaw->In(source);
  }
  return chunks;
}

std::variant<Reading, Flaw> Decide(const Dialect& dialect, const ColumnRequest& request,
                                   const Census& census) {
  return census.Decide(dialect.columns[request.place], request.role, request.type,
                       dialect.source.delimiter);
}

// Says whether the fields' readings were right already.
absl::StatusOr<bool> Settle(const Dialect& dialect, std::span<Field> fields,
                            std::span<const Chunk> chunks) {
  bool were_right = true;
  for (size_t i = 0; i < fields.size(); ++i) {
    Census census;
    for (const Chunk& chunk : chunks) census.Add(chunk.columns[i].census);
    const auto outcome = Decide(dialect, fields[i].request, census);
    if (const auto* flaw = std::get_if<Flaw>(&outcome)) return flaw->In(dialect.source);
    were_right &=
        std::exchange(fields[i].reading, std::get<Reading>(outcome)) == std::get<Reading>(outcome);
  }
  return were_right;
}

absl::StatusOr<Tensor> JoinNumbers(std::span<Chunk> chunks, size_t column, Reading reading,
                                   int64_t rows) {
  TensorType type{Dtype::kFloat64, {rows}};
  if (reading == Reading::kTime) type = {Dtype::kDatetime64, {rows}, "us"};
  if (reading == Reading::kUnsigned) type.dtype = Dtype::kUint64;
  if (reading == Reading::kSigned) {
    const bool narrow = std::ranges::all_of(chunks, [&](const Chunk& chunk) {
      return std::ranges::all_of(chunk.columns[column].bits, std::in_range<int32_t, int64_t>);
    });
    type.dtype = narrow ? Dtype::kInt32 : Dtype::kInt64;
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<std::byte> memory, HostMemory(0).Allocate(type.bytes()));
  const ElementWriter writer{memory.get(), WidthOf(type.dtype)};
  for (int64_t row = 0; Chunk& chunk : chunks) {
    for (const int64_t bits : std::exchange(chunk.columns[column].bits, std::vector<int64_t>()))
      writer.Set(row++, bits);
  }
  return Tensor(type, ByteSpan(memory.get(), type.bytes()), memory);
}

absl::StatusOr<Column> JoinColumn(std::span<Chunk> chunks, size_t column, Reading reading,
                                  int64_t rows) {
  Column joined;
  std::vector<TextChunk> texts;
  const auto missing = std::make_shared<std::vector<uint8_t>>();
  for (size_t start = 0; Chunk& chunk : chunks) {
    Cells& cells = chunk.columns[column];
    if (!cells.gaps.empty()) missing->resize(rows);
    for (const uint32_t row : cells.gaps) (*missing)[start + row] = 1;
    texts.push_back(std::move(cells.texts));
    start += chunk.spans.size();
  }
  if (!missing->empty())
    joined.missing = Tensor({Dtype::kBool, {rows}}, std::as_bytes(std::span(*missing)), missing);
  ASSIGN_OR_RETURN(joined.values, reading == Reading::kText
                                      ? RankTexts(std::move(texts))
                                      : JoinNumbers(chunks, column, reading, rows));
  return joined;
}

}  // namespace

absl::StatusOr<TextTable> TextTable::Read(Dialect dialect, std::span<const ColumnRequest> requests,
                                          const ReadOptions& options) {
  if (dialect.source.text.size() >> (64 - kLengthBits) != 0)
    return Invalid("it is over the limit of 1 TiB");
  std::vector<Field> fields;
  for (const ColumnRequest& request : requests) fields.push_back({request});
  const Chunk first = ParseChunk(dialect, fields, options, dialect.body,
                                 dialect.body + std::min(kFirstLookBytes, options.chunk_bytes));
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto outcome = Decide(dialect, requests[i], first.columns[i].census);
    fields[i].reading =
        std::holds_alternative<Reading>(outcome) ? std::get<Reading>(outcome) : Reading::kWithPoint;
  }
  ASSIGN_OR_RETURN(std::vector<Chunk> chunks, ParseAll(dialect, fields, options));
  ASSIGN_OR_RETURN(const bool were_right, Settle(dialect, fields, chunks));
  if (!were_right) {
    chunks.clear();
    ASSIGN_OR_RETURN(chunks, ParseAll(dialect, fields, options));
  }

  TextTable table;
  table.dialect_ = std::move(dialect);
  int64_t rows = 0;
  for (const Chunk& chunk : chunks) rows += std::ssize(chunk.spans);
  for (size_t i = 0; i < fields.size(); ++i) {
    ASSIGN_OR_RETURN(Column column, JoinColumn(chunks, i, fields[i].reading, rows));
    table.columns_.push_back({std::move(column), fields[i].reading});
  }
  table.spans_.reserve(rows);
  for (Chunk& chunk : chunks) table.spans_.append_range(std::exchange(chunk, {}).spans);
  return table;
}

std::vector<size_t> NumericColumns(const Dialect& dialect, const ReadOptions& options) {
  std::vector<Field> fields(dialect.columns.size());
  for (size_t place = 0; place < fields.size(); ++place) fields[place] = {{place, Role::kOrder}};
  const Chunk first =
      ParseChunk(dialect, fields, options, dialect.body, dialect.body + kFirstLookBytes);
  std::vector<size_t> numeric;
  for (size_t place = 0; place < fields.size(); ++place) {
    const auto outcome = Decide(dialect, fields[place].request, first.columns[place].census);
    if (const auto* reading = std::get_if<Reading>(&outcome);
        reading == nullptr || *reading != Reading::kText)
      numeric.push_back(place);
  }
  return numeric;
}

}  // namespace riffle::formats
