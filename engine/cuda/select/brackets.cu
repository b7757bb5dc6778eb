// Selection for a large k. For the first k, one bracket keeps a little more than k words, which are
// sorted. For just the k-th, brackets shrink the list until one block can finish it.

#include "engine/cuda/select/bracket.cuh"
#include "engine/cuda/select/groups.cuh"
#include "engine/cuda/select/paths.h"
#include "engine/cuda/words/merge_sort.h"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

template <class CodecType>
struct InputFeed {
  using Codec = CodecType;

  BatchSelection job;
  Codec codec;

  __device__ Items<Codec> ItemsAt(int64_t i) const {
    return ItemsOf(job.selection, job.ShareAt(i), codec);
  }
  __device__ int64_t RankAt(int64_t i) const { return job.ShareAt(i).k - 1; }

  // Writes the result that a word stands for.
  __device__ void Emit(int64_t i, int64_t slot, typename Codec::Word word) const {
    job.selection.Emit<typename Codec::Bits>(job.ShareAt(i), slot,
                                             codec.layout.PositionOf(word) - ItemsAt(i).first);
  }
};

template <class Codec>
struct KeepEverything {
  InputFeed<Codec> feed;
  KeptWords<typename Codec::Word> kept;

  __device__ void operator()(int64_t i) const {
    const int64_t list = Divide(i, kept.capacity);
    const int64_t position = i - list * kept.capacity;
    const Items items = feed.ItemsAt(list);
    if (position < static_cast<int64_t>(items.length()))
      kept.words[i] = items.WordAt(items.first + position);
    if (position > 0) return;
    kept.lengths[list] = items.length();
    kept.ranks[list] = feed.RankAt(list);
  }
};

template <class Codec>
struct EmitSorted {
  InputFeed<Codec> feed;
  WordLists<typename Codec::Word> lists;

  __device__ void operator()(int64_t i) const {
    const int64_t list = Divide(i, feed.job.selection.k);
    const int64_t slot = i - list * feed.job.selection.k;
    if (slot <= feed.RankAt(list)) feed.Emit(list, slot, lists.words[list * lists.stride + slot]);
  }
};

template <class Codec>
struct EmitRank {
  using Word = typename Codec::Word;
  static constexpr int kMaxThreads = 1024;

  InputFeed<Codec> feed;
  KeptWords<Word> kept;

  __device__ void operator()() const {
    __shared__ uint32_t histogram[kMaxThreads];
    const BlockItems<WordCodec<Word>> source{kept.ItemsAt(blockIdx.x)};
    const auto window =
        Narrow(source, kGreatest<Word>, static_cast<uint32_t>(kept.RankAt(blockIdx.x)), histogram,
               [](const auto& tried) { return tried.inside == 1; });
    source.ForFewBetween(window.low, window.high,
                         [&](Word word) { feed.Emit(blockIdx.x, 0, word); });
  }
};

template <class Word>
struct OwnedWords {
  static absl::StatusOr<OwnedWords> Allocate(Queue& queue, int64_t lists, int64_t capacity) {
    OwnedWords owned;
    ASSIGN_OR_RETURN(owned.words, queue.workspace().AllocateArray<Word>(lists * capacity));
    ASSIGN_OR_RETURN(owned.lengths, queue.workspace().AllocateArray<int64_t>(lists));
    ASSIGN_OR_RETURN(owned.ranks, queue.workspace().AllocateArray<int64_t>(lists));
    owned.kept = {owned.words->template data<Word>(), capacity,
                  owned.lengths->template data<int64_t>(), owned.ranks->template data<int64_t>()};
    return owned;
  }

  Buffer words;
  Buffer lengths;
  Buffer ranks;
  KeptWords<Word> kept;
};

Sampling SamplingFor(const CudaTuning& tuning, int64_t length, bool keep_below) {
  return {static_cast<int>(std::clamp<int64_t>(length / 32, 1, tuning.samples)),
          static_cast<float>(tuning.sample_margin), keep_below, ProcessSalt()};
}

template <class Feed, class Word = typename Feed::Codec::Word>
absl::StatusOr<OwnedWords<Word>> KeepBracket(Queue& queue, const Feed& feed, int64_t lists,
                                             int64_t max_length, const Sampling& sampling,
                                             int64_t capacity) {
  ASSIGN_OR_RETURN(auto owned, OwnedWords<Word>::Allocate(queue, lists, capacity));
  ASSIGN_OR_RETURN(const Buffer sample_buffer,
                   queue.workspace().AllocateArray<Word>(lists * sampling.samples));
  ASSIGN_OR_RETURN(const Buffer bracket_buffer,
                   queue.workspace().AllocateArray<Bracket<Word>>(lists));
  auto* sample = sample_buffer->data<Word>();
  auto* brackets = bracket_buffer->data<Bracket<Word>>();

  using Keep = KeepBracketed<Feed>;
  const int64_t tiles = CeilDiv(CeilDiv(max_length, Keep::kPerVector) + 1, Keep::kTileVectors);
  LaunchRange(queue, lists * sampling.samples,
              DrawSample<Feed>{feed, sampling, sample, brackets, owned.kept});
  Launch(queue, {lists * (sampling.keep_below ? 1 : 2), ChooseBracket<Word>::kMaxThreads},
         ChooseBracket<Word>{sampling, sample, brackets, owned.kept.ranks});
  Launch(queue, {lists * tiles, Keep::kMaxThreads},
         Keep{feed, static_cast<uint32_t>(tiles), brackets, owned.kept});
  Launch(queue, {lists, RepairBracket<Feed>::kMaxThreads},
         RepairBracket<Feed>{feed, sampling.keep_below, brackets, owned.kept});
  return owned;
}

// The words around each segment's k-th or, with `keep_below`, up to it.
template <class Codec, class Word = typename Codec::Word>
absl::StatusOr<OwnedWords<Word>> KeepFromInput(Queue& queue, const InputFeed<Codec>& feed,
                                               bool keep_below) {
  const auto& [lists, length, segments] = feed.job.batch;
  const Sampling sampling = SamplingFor(queue.tuning().cuda, length, keep_below);
  const int64_t capacity = sampling.Capacity(length, feed.job.selection.k - 1);
  if (capacity <= length / 2) return KeepBracket(queue, feed, lists, length, sampling, capacity);
  ASSIGN_OR_RETURN(auto owned, OwnedWords<Word>::Allocate(queue, lists, length));
  LaunchRange(queue, lists * length, KeepEverything<Codec>{feed, owned.kept});
  return owned;
}

template <class Codec, class Word = typename Codec::Word>
absl::Status SelectLast(Queue& queue, const InputFeed<Codec>& feed) {
  const CudaTuning& tuning = queue.tuning().cuda;
  const int64_t lists = feed.job.batch.count;
  ASSIGN_OR_RETURN(OwnedWords<Word> owned, KeepFromInput(queue, feed, /*keep_below=*/false));
  while (owned.kept.capacity > 2 * tuning.block_length) {
    const int64_t length = owned.kept.capacity;
    const Sampling sampling = SamplingFor(tuning, length, /*keep_below=*/false);
    const int64_t capacity = sampling.Capacity(length);
    if (capacity > length / 2) break;
    ASSIGN_OR_RETURN(owned, KeepBracket(queue, owned.kept, lists, length, sampling, capacity));
  }
  Launch(queue, {lists, EmitRank<Codec>::kMaxThreads}, EmitRank<Codec>{feed, owned.kept});
  return queue.status();
}

template <class Codec, class Word = typename Codec::Word>
absl::Status SelectAll(Queue& queue, const InputFeed<Codec>& feed) {
  const int64_t count = feed.job.batch.count;
  const int64_t k = feed.job.selection.k;
  ASSIGN_OR_RETURN(const OwnedWords<Word> owned, KeepFromInput(queue, feed, /*keep_below=*/true));
  const int64_t capacity = owned.kept.capacity;
  ASSIGN_OR_RETURN(const Buffer spare_buffer,
                   queue.workspace().AllocateArray<Word>(count * capacity));
  Word* spare = spare_buffer->data<Word>();
  WordLists<Word> lists{owned.kept.words, count, capacity, owned.kept.lengths, capacity};
  MergeSort(queue, lists, spare, k, kGreatest<Word>);
  if (feed.job.selection.wanted == Wanted::kAllByPosition) {
    lists.max_length = k;
    MergeSort(queue, lists, spare, k, feed.codec.layout.position_mask());
  }
  LaunchRange(queue, count * k, EmitSorted<Codec>{feed, lists});
  return queue.status();
}

}  // namespace

absl::Status SelectByBrackets(Queue& queue, const BatchSelection& job) {
  return WithCodec(job.selection.order, job.batch.max_length, queue.tuning(),
                   [&]<class Codec>(const Codec& codec) {
                     const InputFeed<Codec> feed{job, codec};
                     return job.selection.wanted == Wanted::kLastOnly ? SelectLast(queue, feed)
                                                                      : SelectAll(queue, feed);
                   });
}

}  // namespace riffle::engine::cuda
