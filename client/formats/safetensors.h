// The safetensors format. docs/quantized.md says how a quantized tensor is stored in it.

#ifndef RIFFLE_CLIENT_FORMATS_SAFETENSORS_H_
#define RIFFLE_CLIENT_FORMATS_SAFETENSORS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/bytes.h"
#include "riffle/tensor.h"

namespace riffle::formats {

// A file's contents. Entries of dtypes that Riffle lacks are kept as they are.
class Safetensors {
 public:
  // Nothing is copied.
  static absl::StatusOr<Safetensors> Parse(const OwnedBytes& file);

  // A quantized tensor counts as one.
  std::vector<std::string> Names() const;

  bool HasKnownDtype(const std::string& name) const;

  // An empty name is that of the only tensor.
  absl::StatusOr<Tensor> Get(const std::string& name) const;

  // Replaces any tensor of that name.
  absl::Status Set(const std::string& name, const Tensor& tensor);

  // The file, in pieces that last as long as this does.
  std::vector<ByteSpan> Serialize();

 private:
  struct Entry {
    std::string dtype;
    Shape shape;
    OwnedBytes data;
  };

  bool IsPart(const std::string& name) const;
  absl::StatusOr<Tensor> GetPlain(const std::string& name) const;
  absl::StatusOr<Tensor> GetQuantized(const std::string& name,
                                      const std::string& description) const;
  absl::Status SetPlain(const std::string& name, const Tensor& tensor);

  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> metadata_;
  std::string header_;
};

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_SAFETENSORS_H_
