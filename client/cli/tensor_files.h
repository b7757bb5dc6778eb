// Tensors in .npy and .safetensors files.

#ifndef RIFFLE_CLIENT_CLI_TENSOR_FILES_H_
#define RIFFLE_CLIENT_CLI_TENSOR_FILES_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/safetensors.h"
#include "riffle/tensor.h"

namespace riffle::cli {

// A path, or "PATH.safetensors:NAME".
struct TensorPath {
  explicit TensorPath(const std::string& text);

  bool is_safetensors() const { return file.ends_with(".safetensors"); }

  std::string file;
  std::string name;
};

// Whether the file is meant to be one of those, by its name or its first bytes.
bool IsTensorFile(const TensorPath& path, ByteSpan contents);

absl::StatusOr<Tensor> ParseTensor(const TensorPath& path, const OwnedBytes& contents);
absl::StatusOr<formats::Safetensors> ReadSafetensors(const std::string& file);

// Fails unless the path says what format to write.
absl::Status CheckWritable(const TensorPath& path);

struct TensorToWrite {
  TensorPath path;
  std::string default_name;
  Tensor tensor;
};

// All the files appear, whole, or none does. A file that exists is replaced, but for a safetensors
// file in which a name was given: that keeps its other tensors.
absl::Status WriteTensors(std::span<const TensorToWrite> tensors);

}  // namespace riffle::cli

#endif  // RIFFLE_CLIENT_CLI_TENSOR_FILES_H_
