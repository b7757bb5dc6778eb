// The top-k of shards laid end to end along an axis, holding one shard at a time: for data larger
// than any memory. The answer is that of one TopK over their concatenation.
//
//   riffle::TopKStream stream({.k = 10});
//   for (const riffle::Tensor& shard : shards) RETURN_IF_ERROR(stream.Add(client, shard));
//   ASSIGN_OR_RETURN(auto best, stream.Result());

#ifndef RIFFLE_TOPK_STREAM_H_
#define RIFFLE_TOPK_STREAM_H_

#include <cstdint>
#include <optional>

#include "riffle/client.h"

namespace riffle {

struct TopKStreamOptions {
  int64_t k = 1;
  Axis axis = -1;
  bool largest = true;
  Nans nans = Nans::kLast;
};

class TopKStream {
 public:
  explicit TopKStream(TopKStreamOptions options) : options_(options) {}

  // After an error the stream is as it was, so the shard can be added again, through any client.
  absl::Status Add(const Client& client, const Tensor& shard);

  // Fails if the shards so far have fewer than k elements along the axis.
  absl::StatusOr<Selected<Tensor>> Result() const;

 private:
  absl::Status Merge(const Client& client, const Tensor& shard, int axis, int64_t length);

  TopKStreamOptions options_;
  int64_t shards_ = 0;
  int64_t length_ = 0;
  std::optional<Selected<Tensor>> best_;
};

}  // namespace riffle

#endif  // RIFFLE_TOPK_STREAM_H_
