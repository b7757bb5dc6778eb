#include "client/cli/tensor_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "client/cli/files.h"
#include "client/formats/npy.h"
#include "proto/status.h"

namespace riffle::cli {

TensorPath::TensorPath(const std::string& text) : file(text) {
  constexpr std::string_view kMarker = ".safetensors:";
  const size_t at = text.find(kMarker);
  if (at == std::string::npos) return;
  file.resize(at + kMarker.size() - 1);
  name = text.substr(at + kMarker.size());
}

absl::StatusOr<formats::Safetensors> ReadSafetensors(const std::string& file) {
  ASSIGN_OR_RETURN(const OwnedBytes bytes, ReadFile(file));
  absl::StatusOr<formats::Safetensors> parsed = formats::Safetensors::Parse(bytes);
  RETURN_IF_ERROR(Within(parsed.status(), Quote(file)));
  return parsed;
}

bool IsTensorFile(const TensorPath& path, ByteSpan contents) {
  return CheckWritable(path).ok() || formats::StartsAsNpy(contents);
}

absl::StatusOr<Tensor> ParseTensor(const TensorPath& path, const OwnedBytes& contents) {
  absl::StatusOr<Tensor> tensor;
  if (path.is_safetensors()) {
    const absl::StatusOr<formats::Safetensors> parsed = formats::Safetensors::Parse(contents);
    tensor = parsed.ok() ? parsed->Get(path.name) : parsed.status();
  } else {
    tensor = formats::ParseNpy(contents);
  }
  RETURN_IF_ERROR(Within(tensor.status(), SourceName(path.file)));
  return tensor;
}

absl::Status CheckWritable(const TensorPath& path) {
  if (path.is_safetensors() || path.file.ends_with(".npy")) return absl::OkStatus();
  return Invalid("the output file ", Quote(path.file),
                 " must end in .npy or .safetensors; for text, redirect standard output");
}

absl::Status WriteTensors(std::span<const TensorToWrite> tensors) {
  PendingFiles files;
  std::map<std::string, formats::Safetensors> collections;
  std::set<std::pair<std::string, std::string>> written;
  for (const auto& [path, default_name, tensor] : tensors) {
    if (!path.is_safetensors()) {
      ASSIGN_OR_RETURN(const std::string header, formats::NpyHeader(tensor.type()));
      RETURN_IF_ERROR(
          files.Write(path.file, std::array{std::as_bytes(std::span(header)), tensor.bytes()}));
      continue;
    }
    const auto names_in_it = [&file = path.file](const TensorToWrite& other) {
      return other.path.file == file && !other.path.name.empty();
    };
    const auto [collection, is_new] = collections.try_emplace(path.file);
    if (std::error_code error; is_new && std::ranges::any_of(tensors, names_in_it) &&
                               std::filesystem::exists(path.file, error)) {
      ASSIGN_OR_RETURN(collection->second, ReadSafetensors(path.file));
    }
    const std::string& name = path.name.empty() ? default_name : path.name;
    if (!written.emplace(path.file, name).second)
      return Invalid("two outputs would both be ", Quote(name), " in ", Quote(path.file));
    RETURN_IF_ERROR(collection->second.Set(name, tensor));
  }
  for (auto& [file, collection] : collections)
    RETURN_IF_ERROR(files.Write(file, collection.Serialize()));
  return files.Commit();
}

}  // namespace riffle::cli
