// Every size at which a back end changes its method. Results never depend on them; tests lower them
// so that small inputs reach every path.

#ifndef RIFFLE_ENGINE_TUNING_H_
#define RIFFLE_ENGINE_TUNING_H_

#include <cstdint>

namespace riffle::engine {

struct CpuTuning {
  // As Backend::step_bound_length.
  int64_t step_bound_length = 1 << 14;
  // The elements that make a task worth another thread.
  int64_t grain = 1 << 16;
  // Up to this k, selection goes by each group's best key.
  int64_t grouped_k = 1 << 16;
  // For a larger k, and for a quantile, the longest segment that is taken whole rather than
  // narrowed first.
  int64_t quickselect_length = 1 << 15;
  int64_t direct_length = 1 << 12;
};

struct CudaTuning {
  // As Backend::step_bound_length.
  int64_t step_bound_length = 1 << 21;
  // The most values that one block sums, or segments that it bins; at most 8192.
  int64_t one_block_items = 8192;
  // The longest segments for a thread an element (at most 32) and a warp each (at most 1024).
  int64_t tiny_length = 32;
  int64_t warp_length = 1024;
  // The largest k that one block finishes, if the card's shared memory allows.
  int64_t block_k = 4096;
  // A block streams a whole segment itself if it is this short, or if there are this many segments
  // a multiprocessor and it is no longer than `crowded_block_length`.
  int64_t block_length = 1 << 15;
  double crowded_segments = 1.5;
  int64_t crowded_block_length = 1 << 19;
  // Above this many groups, a segment's best keys get a second, coarser level.
  int64_t one_level_groups = 8192;
  // Rows are sorted whole for a k of at least one part in this many.
  int64_t sorted_share = 6;
  // A sampled bracket: the most samples, and its margin in standard deviations.
  int64_t samples = 1 << 15;
  double sample_margin = 5;
  // The words that one block sorts before merging takes over: a power of two, at most 2048.
  int64_t merge_tile = 2048;
  // The most 32-bit keys that a block ranks in its registers; at most 2^15.
  int64_t held_length = 1 << 15;
  // A scatter this long goes through buckets that each fit the cache.
  int64_t bucketed_scatter = 1 << 22;
  // A function of codes goes through a table if there are so many elements for each of its entries.
  int64_t elements_an_entry = 256;

  // The longest segments that are sorted in registers (at most 256), and in shared memory (a power
  // of two from 256 to 8192, if the card has that much).
  int64_t network_length = 256;
  int64_t tile_length = 8192;
  // The most buckets that a longer one is cut into at once: a power of two from 4 to 512.
  int64_t buckets = 512;
  // From this many, a table speeds up the search for an element's bucket.
  int64_t buckets_for_table = 64;
  // Segments of 8-bit keys that are longer than this get a radix sort, as do those of 16-bit keys
  // that are four times longer.
  int64_t radix_length = 2048;
};

// Distinct keys are found by hashing if there are enough elements, and few enough keys.
struct HashTuning {
  int64_t most_keys = 1 << 22;
  double most_keys_an_element = 0.125;
  // A table this small is tried first, before the keys are estimated.
  int64_t small_slots = 4096;
  // For so many elements that an estimate costs more, one that just fits a GPU's cache comes next.
  int64_t middling_length = 1 << 25;
  int64_t middling_slots = 1 << 21;
  // Otherwise it is sparse, which shortens probes; or if that is large, dense, to stay in the
  // cache.
  double sparse_slots_a_key = 4;
  double dense_slots_a_key = 2;
  int64_t most_sparse_slots = 1 << 20;
};

struct Tuning {
  CpuTuning cpu;
  CudaTuning cuda;
  HashTuning hash;
  // The margin of a bracket around a quantile, in standard deviations.
  double rank_margin = 4;
  // Quantiles of segments that are shorter than this on average come from a sort.
  int64_t ranked_length = 256;
  // Key and position share a 64-bit word when they need no more bits than this, else 128 bits.
  int narrow_word_bits = 64;
  // Fill new memory with a pattern, so that a byte that was never written shows.
  bool poison = false;
};

inline constexpr int kPoisonByte = 0xa5;

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_TUNING_H_
