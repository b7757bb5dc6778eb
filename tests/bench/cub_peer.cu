// The toolkit's own sorts as peers, in a library that the benchmark calls on PyTorch's memory.

#include <cstdint>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "proto/units.h"

namespace {

struct Arguments {
  void* scratch;  // If null, the call only sets `scratch_bytes`.
  size_t scratch_bytes;
  const void* keys;
  void* sorted_keys;
  const int32_t* indices;  // Null to sort keys alone.
  int32_t* sorted_indices;
  int64_t count;
  const int32_t* offsets;
  int64_t segments;
};

template <class Key>
cudaError_t Sort(Arguments& a) {
  const auto* keys = static_cast<const Key*>(a.keys);
  auto* sorted = static_cast<Key*>(a.sorted_keys);
  const auto count = static_cast<int>(a.count);
  if (a.segments > 1) {
    return cub::DeviceSegmentedSort::StableSortPairs(a.scratch, a.scratch_bytes, keys, sorted,
                                                     a.indices, a.sorted_indices, count, a.segments,
                                                     a.offsets, a.offsets + 1);
  }
  if (a.indices == nullptr)
    return cub::DeviceRadixSort::SortKeys(a.scratch, a.scratch_bytes, keys, sorted, count);
  return cub::DeviceRadixSort::SortPairs(a.scratch, a.scratch_bytes, keys, sorted, a.indices,
                                         a.sorted_indices, count);
}

}  // namespace

// Keys are sorted as unsigned numbers of their width, which takes a radix sort as long as any other
// order. Runs on the default stream.
extern "C" __attribute__((visibility("default"))) int CubSort(int key_bytes, Arguments* arguments) {
  return riffle::WithUnsigned(key_bytes, [&]<class Key>(Key) { return Sort<Key>(*arguments); });
}
