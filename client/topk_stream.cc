#include "riffle/topk_stream.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "proto/status.h"

namespace riffle {
namespace {

// `picks` are places along `axis` in the earlier winners followed by the shard's. Turns them into
// positions in the whole stream, where the shard starts at `shard_start`.
Tensor ResolvePicks(const Tensor& picks, const Tensor* earlier, const Tensor& shard_winners,
                    int axis, int64_t shard_start) {
  const Shape& shape = picks.shape();
  const int64_t inner =
      std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies<>());
  const int64_t earlier_count = earlier == nullptr ? 0 : earlier->shape()[axis];
  const std::span places = picks.values<int64_t>();
  const auto positions = std::make_shared<std::vector<int64_t>>(places.size());
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    const auto at = [&](const Tensor& winners, int64_t place) {
      const int64_t outer = i / inner / shape[axis];
      return winners.values<int64_t>()[(outer * winners.shape()[axis] + place) * inner + i % inner];
    };
    (*positions)[i] = places[i] < earlier_count
                          ? at(*earlier, places[i])
                          : at(shard_winners, places[i] - earlier_count) + shard_start;
  }
  return {picks.type(), std::as_bytes(std::span(*positions)), positions};
}

}  // namespace

absl::Status TopKStream::Add(const Client& client, const Tensor& shard) {
  const int rank = options_.axis ? shard.type().rank() : 1;
  const int64_t axis = options_.axis.value_or(0);
  if (axis < -rank || axis >= rank) {
    return Invalid("axis is ", axis, ", but shard ", shards_, " has shape ",
                   ToString(shard.shape()));
  }
  const auto position = static_cast<int>(axis < 0 ? axis + rank : axis);
  const int64_t length = options_.axis ? shard.shape()[position] : shard.type().elements();
  RETURN_IF_ERROR(Within(Merge(client, shard, position, length), "shard ", shards_));
  length_ += length;
  ++shards_;
  return absl::OkStatus();
}

absl::Status TopKStream::Merge(const Client& client, const Tensor& shard, int axis,
                               int64_t length) {
  TopKOptions select{.k = std::min(options_.k, length),
                     .axis = options_.axis,
                     .largest = options_.largest,
                     .nans = options_.nans};
  Plan plan;
  const Selected<Value> winners = plan.TopK(shard, select);
  // Earlier winners go first, so that they win ties.
  std::vector<Operand> candidates = {winners.values};
  if (best_) candidates.insert(candidates.begin(), best_->values);
  select.k = std::min(options_.k, length_ + length);
  select.axis = axis;
  const Selected<Value> merged = plan.TopK(plan.Concat(std::move(candidates), axis), select);

  std::vector<Output> outputs = {merged.values, merged.indices, winners.indices};
  for (Output& output : outputs) output.keep = false;
  ASSIGN_OR_RETURN(const std::vector<Tensor> got, client.Run(plan, outputs));
  best_ = {got[0], ResolvePicks(got[1], best_ ? &best_->indices : nullptr, got[2], axis, length_)};
  return absl::OkStatus();
}

absl::StatusOr<Selected<Tensor>> TopKStream::Result() const {
  if (!best_) return Invalid("there were no shards; give at least one");
  if (options_.k <= length_) return *best_;
  return Invalid("k is ", options_.k, "; it must be from 0 to the shards' total length, ", length_);
}

}  // namespace riffle
