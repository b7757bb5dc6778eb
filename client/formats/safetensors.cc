#include "client/formats/safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "client/formats/json_text.h"
#include "proto/status.h"
#include "riffle/quantized.h"

namespace riffle::formats {
namespace {

using Json = nlohmann::json;

// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr char kMetadata[] = "__metadata__";
constexpr std::string_view kScale = ".scale";
constexpr std::string_view kZeroPoint = ".zero_point";
constexpr std::string_view kQuantization = ".quantization";

struct Spelling {
  std::string_view name;
  Dtype dtype;
};

constexpr auto kSpellings = std::to_array<Spelling>({{"BOOL", Dtype::kBool},
                                                     {"I8", Dtype::kInt8},
                                                     {"I16", Dtype::kInt16},
                                                     {"I32", Dtype::kInt32},
                                                     {"I64", Dtype::kInt64},
                                                     {"U8", Dtype::kUint8},
                                                     {"U16", Dtype::kUint16},
                                                     {"U32", Dtype::kUint32},
                                                     {"U64", Dtype::kUint64},
                                                     {"F16", Dtype::kFloat16},
                                                     {"BF16", Dtype::kBfloat16},
                                                     {"F32", Dtype::kFloat32},
                                                     {"F64", Dtype::kFloat64},
                                                     {"C64", Dtype::kComplex64}});

std::optional<Dtype> DtypeSpelt(std::string_view name) {
  const auto* found = std::ranges::find(kSpellings, name, &Spelling::name);
  return found == kSpellings.end() ? std::nullopt : std::optional(found->dtype);
}

// Null if the object has no such member.
const Json& Member(const Json& object, const char* key) {
  static const Json* const null = new Json;
  return object.is_object() && object.contains(key) ? object[key] : *null;
}

bool IsLength(const Json& value) {
  return value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX;
}

absl::StatusOr<Shape> LengthsIn(const Json& object, const char* key) {
  const Json& list = Member(object, key);
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), IsLength))
    return Invalid("its ", key, " is no list of integers that are not negative");
  Shape lengths;
  for (const Json& length : list) lengths.push_back(length.get<int64_t>());
  return lengths;
}

absl::StatusOr<Json> HeaderOf(ByteSpan& file) {
  uint64_t size = 0;
  if (file.size() < sizeof size) return Invalid("it is too short to be a safetensors file");
  std::memcpy(&size, file.data(), sizeof size);
  file = file.subspan(sizeof size);
  if (size > std::min<uint64_t>(file.size(), kMaxHeaderBytes)) {
    return Invalid("its header is said to have ", size, " bytes, of the ", file.size(),
                   " that follow; it is cut off, or no safetensors file");
  }
  const auto* text = reinterpret_cast<const char*>(file.data());
  Json header = Json::parse(text, text + size, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) return Invalid("its header is no JSON object");
  file = file.subspan(size);
  return header;
}

}  // namespace

absl::StatusOr<Safetensors> Safetensors::Parse(const OwnedBytes& file) {
  ByteSpan data = file.bytes;
  ASSIGN_OR_RETURN(const Json header, HeaderOf(data));
  Safetensors parsed;
  std::vector<Shape> ranges;
  const auto add = [&](const std::string& name, const Json& entry) -> absl::Status {
    ASSIGN_OR_RETURN(const Shape shape, LengthsIn(entry, "shape"));
    ASSIGN_OR_RETURN(const Shape range, LengthsIn(entry, "data_offsets"));
    if (!Member(entry, "dtype").is_string()) return Invalid("it has no dtype");
    if (range.size() != 2 || range[0] > range[1])
      return Invalid("its data_offsets are not a start and an end");
    if (range[1] > std::ssize(data))
      return Invalid("it ends at byte ", range[1], " of ", data.size(), "; the file is cut off");
    parsed.entries_[name] = {
        entry["dtype"], shape, {data.subspan(range[0], range[1] - range[0]), file.owner}};
    ranges.push_back(range);
    return absl::OkStatus();
  };
  for (const auto& [name, entry] : header.items()) {
    if (name != kMetadata) RETURN_IF_ERROR(Within(add(name, entry), "tensor ", Quote(name)));
  }
  for (const auto& [key, text] : Member(header, kMetadata).items()) {
    if (!text.is_string()) return Invalid("its metadata has a value that is not text");
    parsed.metadata_[key] = text;
  }
  std::ranges::sort(ranges);
  ranges.push_back({std::ssize(data), 0});
  for (int64_t end = 0; const Shape& range : ranges) {
    if (range[0] != end)
      return Invalid("its tensors overlap or leave a gap, at byte ", std::min(end, range[0]),
                     " of the data");
    end = range[1];
  }
  return parsed;
}

bool Safetensors::IsPart(const std::string& name) const {
  return std::ranges::any_of(std::array{kScale, kZeroPoint}, [&](std::string_view suffix) {
    return name.ends_with(suffix) &&
           metadata_.contains(Text(name.substr(0, name.size() - suffix.size()), kQuantization));
  });
}

std::vector<std::string> Safetensors::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (!IsPart(name)) names.push_back(name);
  }
  return names;
}

bool Safetensors::HasKnownDtype(const std::string& name) const {
  return DtypeSpelt(entries_.at(name).dtype).has_value();
}

absl::StatusOr<Tensor> Safetensors::Get(const std::string& name) const {
  if (entries_.contains(name)) {
    const auto description = metadata_.find(Text(name, kQuantization));
    absl::StatusOr<Tensor> tensor =
        description == metadata_.end() ? GetPlain(name) : GetQuantized(name, description->second);
    RETURN_IF_ERROR(Within(tensor.status(), "tensor ", Quote(name)));
    return tensor;
  }
  constexpr size_t kMostListed = 8;
  std::vector<std::string> names = Names();
  const size_t count = names.size();
  if (name.empty() && count == 1) return Get(names[0]);
  if (count == 0) return Invalid("it has no tensors");
  names.resize(std::min(count, kMostListed));
  std::ranges::transform(names, names.begin(), Quote);
  return Invalid(name.empty() ? "name a tensor, as FILE:NAME" : "there is no tensor " + Quote(name),
                 "; it has ", absl::StrJoin(names, ", "),
                 count > kMostListed ? Text(" and ", count - kMostListed, " more") : "");
}

absl::StatusOr<Tensor> Safetensors::GetPlain(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return Invalid("there is no tensor ", Quote(name));
  const Entry& entry = found->second;
  const std::optional<Dtype> dtype = DtypeSpelt(entry.dtype);
  if (!dtype) return Invalid("dtype ", Quote(entry.dtype), " is not supported");
  const TensorType type{*dtype, entry.shape};
  RETURN_IF_ERROR(type.Validate());
  RETURN_IF_ERROR(type.CheckBytes(std::ssize(entry.data.bytes)));
  if (reinterpret_cast<uintptr_t>(entry.data.bytes.data()) % std::min(WidthOf(*dtype), 8) == 0)
    return Tensor(type, entry.data.bytes, entry.data.owner);
  const auto aligned =
      std::make_shared<std::vector<std::byte>>(entry.data.bytes.begin(), entry.data.bytes.end());
  return Tensor(type, *aligned, aligned);
}

absl::StatusOr<Tensor> Safetensors::GetQuantized(const std::string& name,
                                                 const std::string& description) const {
  const Json facts = Json::parse(description, nullptr, /*allow_exceptions=*/false);
  ASSIGN_OR_RETURN(const Shape shape, LengthsIn(facts, "shape"));
  const Json& dtype = Member(facts, "dtype");
  const std::optional<Dtype> known =
      dtype.is_string() ? DtypeNamed(dtype.get<std::string>()) : std::nullopt;
  if (!known) return Invalid("its quantization names no dtype");
  CodeOptions options{*known};
  for (auto [key, target] :
       {std::pair("axis", &options.axis), {"block_size", &options.block_size}}) {
    const Json& value = Member(facts, key);
    if (!value.is_null() && !IsLength(value))
      return Invalid("its ", key, " is no integer that is not negative");
    if (!value.is_null()) *target = value.get<int64_t>();
  }
  QuantizedParts parts;
  ASSIGN_OR_RETURN(parts.packed, GetPlain(name));
  ASSIGN_OR_RETURN(parts.scale, GetPlain(Text(name, kScale)));
  ASSIGN_OR_RETURN(parts.zero_point, GetPlain(Text(name, kZeroPoint)));
  return FromParts(shape, parts, options);
}

absl::Status Safetensors::SetPlain(const std::string& name, const Tensor& tensor) {
  const auto* spelling = std::ranges::find(kSpellings, tensor.dtype(), &Spelling::dtype);
  if (spelling == kSpellings.end())
    return Invalid("a safetensors file cannot hold ", tensor.type().dtype_name());
  if (entries_.contains(name))
    return Invalid("the name ", Quote(name), " is needed, but another tensor has it");
  entries_[name] = {std::string(spelling->name), tensor.shape(), {tensor.bytes(), tensor.owner()}};
  return absl::OkStatus();
}

absl::Status Safetensors::Set(const std::string& name, const Tensor& tensor) {
  if (!JsonString(name).ok() || name == kMetadata || IsPart(name))
    return Invalid("a tensor in this file cannot have the name ", Quote(name));
  entries_.erase(name);
  if (metadata_.erase(Text(name, kQuantization)) > 0) {
    for (const std::string_view suffix : {kScale, kZeroPoint}) entries_.erase(Text(name, suffix));
  }
  const std::optional<Quantization>& quantization = tensor.type().quantization;
  if (!quantization) return SetPlain(name, tensor);

  ASSIGN_OR_RETURN(QuantizedParts parts, PartsOf(tensor));
  if (tensor.dtype() == parts.zero_point.dtype()) {
    ASSIGN_OR_RETURN(parts.packed, CodesOf(tensor));
  }
  RETURN_IF_ERROR(SetPlain(name, parts.packed));
  RETURN_IF_ERROR(SetPlain(Text(name, kScale), parts.scale));
  RETURN_IF_ERROR(SetPlain(Text(name, kZeroPoint), parts.zero_point));
  metadata_[Text(name, kQuantization)] = Json{
      {"dtype", NameOf(tensor.dtype())},
      {"shape", tensor.shape()},
      {"axis", quantization->axis ? Json(*quantization->axis) : Json()},
      {"block_size", quantization->block_size > 0
                         ? Json(quantization->block_size)
                         : Json()}}.dump();
  return absl::OkStatus();
}

std::vector<ByteSpan> Safetensors::Serialize() {
  // The widest elements first, so that every tensor is aligned.
  std::vector<const decltype(entries_)::value_type*> ordered;
  ordered.reserve(entries_.size());
  for (const auto& entry : entries_) ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, std::greater(), [](const auto* entry) {
    return WidthOf(DtypeSpelt(entry->second.dtype).value_or(Dtype::kUint8));
  });
  Json header = Json::object();
  if (!metadata_.empty()) header[kMetadata] = metadata_;
  std::vector<ByteSpan> pieces(1);
  for (size_t end = 0; const auto* named : ordered) {
    const Entry& entry = named->second;
    header[named->first] = {{"dtype", entry.dtype},
                            {"shape", entry.shape},
                            {"data_offsets", {end, end + entry.data.bytes.size()}}};
    end += pieces.emplace_back(entry.data.bytes).size();
  }
  std::string text = header.dump();
  text.resize(RoundUp(std::ssize(text), 8), ' ');
  const uint64_t size = text.size();
  header_ = std::string(reinterpret_cast<const char*>(&size), sizeof size) + text;
  pieces[0] = std::as_bytes(std::span(header_));
  return pieces;
}

}  // namespace riffle::formats
