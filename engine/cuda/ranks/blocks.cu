// A block holds each segment in its registers, and finds all its ranks. Traffic: one read.

#include "engine/cuda/primitives.h"
#include "engine/cuda/ranks/block_ranker.cuh"
#include "engine/cuda/ranks/paths.h"
#include "engine/cuda/words/codec.cuh"

namespace riffle::engine::cuda {
namespace {

template <class Encoder>
struct RankInBlock {
  using Held = HeldKeys<Encoder>;
  static constexpr int kMaxThreads = 1024;

  Ranking ranking;
  Batch batch;
  Encoder encode;

  __device__ void operator()() const {
    const int64_t segment = batch.SegmentAt(blockIdx.x);
    const KeyList<Encoder> list = KeysOf(ranking, segment, encode);
    const Held held(list, Warp() * Held::kStretch);
    const BlockRanker ranker(held, static_cast<uint32_t>(list.length));
    const int64_t numbers = ranking.elements.type.has_nan() ? ranker.below_top() : list.length;
    if (Thread() == 0) ranking.numbers[segment] = numbers;
#pragma unroll 1
    for (int query = 0; query < ranking.queries && numbers > 0; ++query) {
      const Place place(ranking.q[query], numbers);
      const auto rank = static_cast<uint32_t>(place.rank);
      const auto lower = ranker.At(rank);
      const auto upper = place.beyond > 0 ? ranker.After(lower, rank).key : lower;
      if (Thread() == 0) {
        ranking.neighbours[segment * ranking.queries + query] = {encode.Decode(lower),
                                                                 encode.Decode(upper)};
      }
    }
  }
};

}  // namespace

absl::Status Rank(Queue& queue, const Ranking& ranking) {
  const Dtype dtype = ranking.elements.type.dtype;
  return ForEachBatch(queue, ranking.segments, [&](const Batch& batch) {
    if (batch.max_length > HeldLength(queue, dtype)) return RankByBrackets(queue, ranking, batch);
    WithEncoder({.dtype = dtype}, [&]<class Encoder>(Encoder encode) {
      Launch(queue, RankerGrid(batch.count, ThreadsToHold<typename Encoder::Key>(batch.max_length)),
             RankInBlock<Encoder>{ranking, batch, encode});
    });
    return queue.status();
  });
}

}  // namespace riffle::engine::cuda
