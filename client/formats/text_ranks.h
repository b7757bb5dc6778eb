// Text as integers that order and tie as its bytes do.

#ifndef RIFFLE_CLIENT_FORMATS_TEXT_RANKS_H_
#define RIFFLE_CLIENT_FORMATS_TEXT_RANKS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "riffle/tensor.h"

namespace riffle::formats {

// Some rows' texts. Repeats are held once, unless the first rows show that there are few.
class TextChunk {
 public:
  // Returns the text's number in this chunk; a new one gets the next.
  uint32_t Add(std::string_view text);

  // After the last `Add`, and before ranking.
  void Seal();

  // Keeps only their numbers.
  void ForgetTexts() { std::string().swap(bytes_); }

  uint32_t texts() const { return static_cast<uint32_t>(ends_.size()); }
  std::string_view operator[](uint32_t number) const {
    const size_t begin = number == 0 ? 0 : ends_[number - 1];
    return {bytes_.data() + begin, ends_[number] - begin};
  }
  void PrefetchBounds(uint32_t number) const { __builtin_prefetch(&ends_[number]); }

  size_t rows() const { return rows_; }
  uint32_t NumberAt(size_t row) const {
    return row < looked_up_.size() ? looked_up_[row] : texts() - static_cast<uint32_t>(rows_ - row);
  }

 private:
  size_t rows_ = 0;
  std::vector<uint32_t> looked_up_;  // The first rows' numbers. Each later row has a new one.
  std::string bytes_;
  std::vector<size_t> ends_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
};

// For every row of the chunks in turn, in the narrowest unsigned dtype.
absl::StatusOr<Tensor> RankTexts(std::vector<TextChunk> chunks);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_TEXT_RANKS_H_
