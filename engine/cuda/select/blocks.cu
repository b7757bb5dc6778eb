// One-read selection, exact on any data.
//
// The input is read once, for the best key of each contiguous group. The first k elements all lie
// in the k best groups (ties to the earliest), so a block selects among the groups' keys, reads
// just those groups again, and sorts what is left. A long segment gets a second level: tiles of
// groups.
//
// Invariant, from level to level: at least k elements have a word no greater than the ceiling, and
// every one that has lies under a kept node.
//
// Traffic: the input, a key a group written and read, and about k groups.

#include "engine/cuda/launch.cuh"
#include "engine/cuda/select/groups.cuh"
#include "engine/cuda/select/paths.h"
#include "engine/cuda/words/block_sort.cuh"
#include "engine/cuda/words/narrow.cuh"
#include "engine/cuda/words/quick_ceiling.cuh"
#include "proto/status.h"

namespace riffle::engine::cuda {
namespace {

// The best keys of one level's nodes, for every segment of the batch.
template <class Key>
struct Level {
  Key* keys = nullptr;
  int64_t stride = 0;

  __device__ Key* Of(int64_t segment) const { return keys + segment * stride; }
};

template <class Codec>
struct FindBestKeys {
  using Key = typename Codec::Key;
  static constexpr int kMaxThreads = kTileThreads;

  BatchSelection job;
  Codec codec;
  BlockPlan plan;
  uint32_t tiles;  // For each segment.
  Level<Key> group_level;
  Level<Key> tile_level;

  __device__ void operator()() const {
    const uint32_t segment = blockIdx.x / tiles;
    const typename Codec::Position tile = blockIdx.x % tiles;
    const Items items = ItemsOf(job.selection, job.ShareAt(segment), codec);
    const auto end = std::min((tile + 1) << plan.tile_shift, items.vector_count());
    const Key best =
        StoreBestOfGroups(items, tile << plan.tile_shift, end, plan, group_level.Of(segment));
    if (!plan.two_levels) return;
    const Key tile_best = BlockRange<Key>({best, best}).least;
    if (Thread() == 0) tile_level.Of(segment)[tile] = tile_best;
  }
};

// Walks down the levels, keeping a list of the nodes that may hold one of the first k.
template <class Word>
class Sieve {
 public:
  static constexpr int kMaxCollects = 7;

  // `counts` is kMaxCollects zeros.
  __device__ Sieve(WordLayout<Word> layout, uint32_t k, int capacity, uint32_t* counts)
      : layout_(layout),
        k_(k),
        capacity_(capacity),
        counts_(counts),
        kept_(SharedMemory<Word>()),
        spare_(kept_ + capacity),
        histogram_(reinterpret_cast<uint32_t*>(spare_ + capacity)) {}

  __device__ void* shared_memory_end() const { return histogram_ + Threads(); }

  // Replaces the kept nodes by their children among `items`, 2^shift vectors of them each. On the
  // first level there are no nodes yet, and every item is looked at. With `last_only`, words before
  // the k-th may be skipped.
  template <class Codec>
  __device__ void Descend(const Items<Codec>& items, int shift, bool last_only) {
    BlockItems<Codec> source{items};
    if (count_ > 0) {
      source = {items, kept_, count_, shift,
                static_cast<typename Codec::Position>(layout_.position_mask())};
      if (ceiling_ != kGreatest<Word>) ExtendCeiling(int64_t{Items<Codec>::kPerVector} << shift);
    } else if (items.length() > capacity_ && HasEnoughPiles(k_)) {
      ceiling_ = QuickCeiling(items, k_);
    }
    // A ceiling usually leaves few enough.
    const uint32_t room = last_only ? min(MostToCount(), capacity_) : capacity_;
    bool narrow = ceiling_ == kGreatest<Word> && items.length() > room;
    Word floor = 0;
    for (;; narrow = true) {
      if (narrow) {
        const uint32_t aim = min(k_ + k_ / 4 + 16, room);
        const auto window = Narrow(source, ceiling_, k_ - 1, histogram_, [&](const auto& tried) {
          return (last_only ? 0 : tried.below) + tried.inside <= aim;
        });
        ceiling_ = window.high;
        floor = last_only ? window.low : 0;
        skipped_ = last_only ? window.below : 0;
      }
      count_ = Collect(source, floor, ceiling_, spare_, capacity_, counts_++);
      if (count_ <= capacity_) break;
    }
    std::swap(kept_, spare_);
  }

  // If most groups up to the last kept one tie, they may all be full of ties. The earliest items
  // then give a ceiling that leaves few of them.
  template <class Codec>
  __device__ void TrimTies(const Items<Codec>& items, int shift) {
    constexpr uint32_t kEarliestAK = 8;
    const uint32_t children = Items<Codec>::kPerVector << shift;
    const Word mask = layout_.position_mask();
    if (children <= 2 * kEarliestAK || (ceiling_ & mask) >= 2 * count_) return;
    BlockItems<Codec> earliest{items};
    earliest.items.end =
        std::min<typename Codec::Position>(items.end, items.first + kEarliestAK * k_);
    const Word last = Narrow(earliest, kGreatest<Word>, k_ - 1, histogram_, [&](const auto& tried) {
                        return tried.below + tried.inside <= capacity_;
                      }).high;
    ceiling_ = std::min(ceiling_, (last & ~mask) | (last & mask) >> (BitWidth(children) - 1));
    for (uint32_t i = Thread(); i < count_; i += Threads()) {
      if (kept_[i] <= ceiling_) spare_[atomicAdd(counts_, 1)] = kept_[i];
    }
    __syncthreads();
    count_ = *counts_++;
    std::swap(kept_, spare_);
  }

  // Calls emit(rank, position) for each kept word. If `by_position`, only for the first k, ranked
  // by their positions.
  template <class Emit>
  __device__ void Rank(bool by_position, Emit emit) {
#pragma unroll 1
    for (;; by_position = false, count_ = k_) {
      BlockSort(kept_, spare_, static_cast<int>(count_), histogram_, [&](int rank, Word word) {
        if (by_position) {
          kept_[rank] = word & layout_.position_mask();
        } else {
          emit(int64_t{skipped_} + rank, layout_.PositionOf(word));
        }
      });
      if (!by_position) return;
      __syncthreads();
    }
  }

 private:
  // From a node's position to that of its last child.
  __device__ void ExtendCeiling(int64_t children) {
    const Word mask = layout_.position_mask();
    const Word last_child = std::min<Word>(((ceiling_ & mask) + 1) * children - 1, mask);
    ceiling_ = (ceiling_ & ~mask) | last_child;
  }

  const WordLayout<Word> layout_;
  const uint32_t k_;
  const uint32_t capacity_;
  uint32_t* counts_;
  Word* kept_;
  Word* spare_;
  uint32_t* const histogram_;
  uint32_t count_ = 0;
  uint32_t skipped_ = 0;
  Word ceiling_ = kGreatest<Word>;
};

template <class Codec>
struct SelectInBlock {
  using Key = typename Codec::Key;
  using Word = typename Codec::Word;
  using NodeCodec = KeyCodec<IdentityEncoder<Key>, Word>;
  static constexpr int kMaxThreads = 1024;

  BatchSelection job;
  Codec codec;
  BlockPlan plan;
  Level<Key> group_level;
  Level<Key> tile_level;

  __device__ void operator()() const {
    __shared__ uint32_t counts[Sieve<Word>::kMaxCollects];
    if (Thread() < Sieve<Word>::kMaxCollects) counts[Thread()] = 0;
    const Share share = job.ShareAt(blockIdx.x);
    const Items items = ItemsOf(job.selection, share, codec);
    Sieve<Word> sieve(codec.layout, share.k, plan.capacity, counts);

    Key* group_keys = group_level.Of(blockIdx.x);
    if (plan.group_shift > 0 && plan.tile_shift == 0) {
      group_keys = static_cast<Key*>(sieve.shared_memory_end());
      StoreBestOfGroups(items, 0, items.vector_count(), plan, group_keys);
    }
    __syncthreads();

    const int vectors_a_tile_shift =
        plan.tile_shift - plan.group_shift - (sizeof(Key) == 4 ? 2 : 1);
#pragma unroll 1
    for (int level = (plan.group_shift > 0) + plan.two_levels; level > 0; --level) {
      const int shift = level == 2 ? plan.tile_shift : plan.group_shift;
      const Items<NodeCodec> nodes({.layout = codec.layout},
                                   level == 2 ? tile_level.Of(blockIdx.x) : group_keys,
                                   ((items.vector_count() - 1) >> shift) + 1);
      sieve.Descend(nodes, vectors_a_tile_shift, /*last_only=*/false);
    }
    sieve.TrimTies(items, plan.group_shift);
    sieve.Descend(items, plan.group_shift, job.selection.wanted == Wanted::kLastOnly);
    sieve.Rank(job.selection.wanted == Wanted::kAllByPosition, [&](int64_t rank, int64_t position) {
      job.selection.EmitRank<typename Codec::Bits>(share, rank, position - items.first);
    });
  }
};

template <class Codec>
absl::Status SelectWith(Queue& queue, const BatchSelection& job, const BlockPlan& plan,
                        const Codec& codec) {
  using Key = typename Codec::Key;
  SelectInBlock<Codec> finish{job, codec, plan};
  Buffer best_keys;
  if (plan.tile_shift > 0) {
    const int64_t count = job.batch.count;
    const int64_t vectors = MaxVectors(job.selection.order.dtype, job.batch.max_length);
    const int64_t tiles = CeilDiv(vectors, int64_t{1} << plan.tile_shift);
    const int64_t group_stride = RoundUp(CeilDiv(vectors, 1 << plan.group_shift), 32);
    const int64_t tile_stride = RoundUp(tiles, 32);
    ASSIGN_OR_RETURN(best_keys,
                     queue.workspace().AllocateArray<Key>(count * (group_stride + tile_stride)));
    if (queue.dry()) return absl::OkStatus();
    finish.group_level = {best_keys->data<Key>(), group_stride};
    finish.tile_level = {best_keys->data<Key>() + count * group_stride, tile_stride};
    Launch(queue, {count * tiles, kTileThreads, plan.tile_padding_bytes},
           FindBestKeys<Codec>{job, codec, plan, static_cast<uint32_t>(tiles), finish.group_level,
                               finish.tile_level});
  }
  Launch(queue, {job.batch.count, plan.threads, plan.shared_bytes}, finish);
  return queue.status();
}

}  // namespace

absl::Status SelectByBlocks(Queue& queue, const BatchSelection& job, const BlockPlan& plan) {
  return WithCodec(job.selection.order, job.batch.max_length, queue.tuning(),
                   [&](const auto& codec) { return SelectWith(queue, job, plan, codec); });
}

}  // namespace riffle::engine::cuda
