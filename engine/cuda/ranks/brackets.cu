// Quantiles of long segments. Rounds of brackets shorten the list around each, until a block can
// finish it. If a sample misled, that block reads the whole segment instead, so no result depends
// on one.

#include "engine/cuda/ranks/paths.h"
#include "engine/cuda/ranks/round.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

constexpr int kMostStretchesEach = 4;
constexpr int kWarpBufferBytes = 2560;

// Some of the queries, for each segment of a batch.
template <class EncoderType>
struct InputKeys {
  using Encoder = EncoderType;

  Ranking ranking;
  Batch batch;
  Encoder encode;
  int first_query;
  int hunts_each;

  __device__ bool skips_tops() const { return ranking.elements.type.has_nan(); }
  __device__ KeyList<Encoder> ListAt(int64_t i) const {
    return KeysOf(ranking, batch.SegmentAt(i), encode);
  }
  __device__ int64_t SegmentOf(int64_t hunt) const {
    return batch.SegmentAt(Divide(hunt, hunts_each));
  }
  __device__ int64_t QueryOf(int64_t hunt) const { return first_query + hunt % hunts_each; }
  __device__ float ShareOf(int64_t hunt) const {
    return static_cast<float>(ranking.q[QueryOf(hunt)]);
  }
};

template <class Feed, class Key = typename Feed::Encoder::Key>
struct FollowQuarries {
  Feed feed;
  KeptKeys<Key> kept;

  __device__ void operator()(int64_t i) const {
    Hunt<Key>& hunt = kept.hunts[i];
    // Ranks are known only now that the NaNs have been counted.
    if constexpr (requires { feed.ranking; }) {
      const int64_t segment = feed.SegmentOf(i);
      const int64_t numbers =
          feed.ranking.segments.LengthOf(segment) - kept.hunts[i - i % feed.hunts_each].tops;
      if (i % feed.hunts_each == 0) feed.ranking.numbers[segment] = numbers;
      const Place place(feed.ranking.q[feed.QueryOf(i)], std::max<int64_t>(numbers, 1));
      hunt.quarries[0] = {place.rank};
      hunt.quarries[1] = {place.rank + (place.beyond > 0 ? 1 : 0)};
    }
    hunt.length = 0;
    for (Quarry<Key>& quarry : hunt.quarries) {
      quarry = hunt.bracket.Follow(quarry, kept.capacity);
      if (quarry.state == Quarry<Key>::kInList) hunt.length = hunt.bracket.kept;
    }
  }
};

// A block a hunt.
template <class Key>
struct FinishHunt {
  using Held = HeldKeys<IdentityEncoder<Key>>;
  static constexpr int kMaxThreads = 1024;

  KeptKeys<Key> kept;

  __device__ void operator()() const {
    const auto list = kept.ListAt(blockIdx.x);
    if (list.length == 0) return;
    Quarry<Key>& lower = kept.hunts[blockIdx.x].quarries[0];
    Quarry<Key>& upper = kept.hunts[blockIdx.x].quarries[1];
    const Held held(list, Warp() * Held::kStretch);
    const BlockRanker ranker(held, static_cast<uint32_t>(list.length));
    const auto rank =
        static_cast<uint32_t>((lower.state == Quarry<Key>::kInList ? lower : upper).rank);
    const Key key = ranker.At(rank);
    const Key next = upper.rank > rank ? ranker.After(key, rank).key : key;
    if (Thread() > 0) return;
    if (lower.state == Quarry<Key>::kInList) lower.key = key;
    if (upper.state == Quarry<Key>::kInList) upper.key = next;
  }
};

// A block a hunt. `finished` says whether `FinishHunt` has run.
template <class Encoder, class Key = typename Encoder::Key>
struct EmitNeighbours {
  static constexpr int kMaxThreads = 512;

  InputKeys<Encoder> input;
  const Hunt<Key>* hunts;
  bool finished;

  __device__ void operator()() const {
    const Ranking& ranking = input.ranking;
    const int64_t segment = input.SegmentOf(blockIdx.x);
    const int64_t query = input.QueryOf(blockIdx.x);
    if (ranking.numbers[segment] == 0) return;
    const Hunt<Key>& hunt = hunts[blockIdx.x];
    Quarry<Key> lower = hunt.quarries[0];
    Quarry<Key> upper = hunt.quarries[1];
    if (lower.state == Quarry<Key>::kLost || upper.state == Quarry<Key>::kLost ||
        (!finished && hunt.length > 0)) {
      const StreamedKeys<Encoder> all{KeysOf(ranking, segment, input.encode)};
      const BlockRanker<StreamedKeys<Encoder>, Counter> ranker(all, all.list.length);
      const Place place(ranking.q[query], ranking.numbers[segment]);
      lower.key = ranker.At(place.rank);
      upper.key = ranker.After(lower.key, place.rank).key;
    }
    if (Thread() > 0) return;
    ranking.neighbours[segment * ranking.queries + query] = {input.encode.Decode(lower.key),
                                                             input.encode.Decode(upper.key)};
  }
};

template <class Encoder, class Key = typename Encoder::Key>
class Hunter {
 public:
  Hunter(Queue& queue, const InputKeys<Encoder>& input)
      : queue_(queue),
        input_(input),
        held_length_(HeldLength(queue, input.ranking.elements.type.dtype)) {}

  absl::Status Run() {
    const int64_t length = input_.batch.max_length;
    // The kept keys come to at most half the input's.
    const int64_t most_each =
        std::clamp<int64_t>(length / 2 / SamplingFor(length).Capacity(length), 1, kMostHuntsEach);
    const int64_t queries = input_.ranking.queries;
    for (int64_t passes = CeilDiv(queries, most_each); passes > 0; --passes) {
      input_.hunts_each = static_cast<int>(CeilDiv(queries - input_.first_query, passes));
      RETURN_IF_ERROR(Pass());
      input_.first_query += input_.hunts_each;
    }
    return absl::OkStatus();
  }

 private:
  // A sample of the input costs as much traffic as 64 bytes of it. Kept keys are in the cache, and
  // for them the cost is in ranking the sample.
  Sampling SamplingFor(int64_t length) const {
    const bool is_input = length == input_.batch.max_length;
    const int64_t samples = std::min(std::max<int64_t>(length / (is_input ? 128 : 48), 2048),
                                     held_length_ / (is_input ? 1 : 2));
    return {static_cast<int>(samples), static_cast<float>(queue_.tuning().rank_margin),
            /*keep_below=*/false, ProcessSalt()};
  }

  absl::Status Pass() {
    const int64_t count = input_.batch.count * input_.hunts_each;
    ASSIGN_OR_RETURN(const Buffer hunts, queue_.workspace().AllocateArray<Hunt<Key>>(count));
    kept_ = {.hunts = hunts->data<Hunt<Key>>()};
    RETURN_IF_ERROR(Round(input_, input_.batch.count, input_.batch.max_length));
    while (kept_.capacity > held_length_ &&
           SamplingFor(kept_.capacity).Capacity(kept_.capacity) < kept_.capacity * 3 / 4) {
      RETURN_IF_ERROR(Round(KeptKeys<Key>(kept_), count, kept_.capacity));
    }
    const bool finished = kept_.capacity <= held_length_;
    if (finished)
      Launch(queue_, RankerGrid(count, ThreadsToHold<Key>(kept_.capacity)), FinishHunt<Key>{kept_});
    using Emit = EmitNeighbours<Encoder>;
    Launch(queue_, RankerGrid<Counter>(count, Emit::kMaxThreads),
           Emit{input_, kept_.hunts, finished});
    kept_keys_ = nullptr;
    return queue_.status();
  }

  template <class Feed>
  absl::Status Round(const Feed& feed, int64_t lists, int64_t max_length) {
    const Sampling sampling = SamplingFor(max_length);
    const int64_t hunts = lists * feed.hunts_each;
    const int64_t capacity = std::min(sampling.Capacity(max_length), max_length);
    ASSIGN_OR_RETURN(const Buffer sample,
                     queue_.workspace().AllocateArray<Key>(lists * sampling.samples));
    ASSIGN_OR_RETURN(Buffer keys, queue_.workspace().AllocateArray<Key>(hunts * capacity));
    kept_ = {kept_.hunts, keys->data<Key>(), capacity};

    using Keep = KeepBetween<Feed>;
    const int64_t steps = CeilDiv(max_length, Keep::kWarps * Keep::Held::kStretch);
    // Enough blocks that the last ones leave little of the card idle.
    const auto stretches = static_cast<int>(std::clamp<int64_t>(
        lists * steps / (queue_.hardware().multiprocessors * 16), 1, kMostStretchesEach));
    const int64_t blocks_each = CeilDiv(steps, stretches);
    const int buffer_length = std::min<int>(kWarpBufferBytes / sizeof(Key) / feed.hunts_each, 256);
    LaunchRange(queue_, lists * sampling.samples,
                DrawKeys<Feed>{feed, sampling, sample->data<Key>()});
    Launch(queue_, RankerGrid(2 * hunts, ThreadsToHold<Key>(sampling.samples)),
           ChooseEnd<Feed>{feed, sampling, sample->data<Key>(), kept_.hunts});
    Launch(queue_,
           {lists * blocks_each, Keep::kMaxThreads,
            Keep::kWarps * feed.hunts_each * buffer_length * static_cast<int>(sizeof(Key))},
           Keep{feed, static_cast<uint32_t>(blocks_each), stretches, buffer_length, kept_});
    LaunchRange(queue_, hunts, FollowQuarries<Feed>{feed, kept_});
    kept_keys_ = std::move(keys);
    return queue_.status();
  }

  Queue& queue_;
  InputKeys<Encoder> input_;
  const int64_t held_length_;
  KeptKeys<Key> kept_{};
  Buffer kept_keys_;
};

}  // namespace

absl::Status RankByBrackets(Queue& queue, const Ranking& ranking, const Batch& batch) {
  return WithEncoder({.dtype = ranking.elements.type.dtype}, [&]<class Encoder>(Encoder encode) {
    return Hunter<Encoder>(queue, {ranking, batch, encode}).Run();
  });
}

}  // namespace riffle::engine::cuda
