// The few atomic operations that functors need, on either device. They order nothing else.

#ifndef RIFFLE_ENGINE_NUMERIC_ATOMICS_H_
#define RIFFLE_ENGINE_NUMERIC_ATOMICS_H_

#include <atomic>
#include <cstdint>

#include "proto/host_device.h"

namespace riffle::engine {

// On a GPU it may be stale.
template <class T>
RIFFLE_HOST_DEVICE T Peek(T& place) {
#ifdef __CUDA_ARCH__
  return place;
#else
  return std::atomic_ref(place).load(std::memory_order_relaxed);
#endif
}

// Returns what was there.
RIFFLE_HOST_DEVICE uint64_t SwapIfZero(uint64_t& place, uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(&place), 0, value);
#else
  uint64_t seen = 0;
  std::atomic_ref(place).compare_exchange_strong(seen, value, std::memory_order_relaxed);
  return seen;
#endif
}

RIFFLE_HOST_DEVICE void Raise(uint32_t& place, uint32_t least) {
#ifdef __CUDA_ARCH__
  if (place < least) atomicMax(&place, least);
#else
  uint32_t seen = Peek(place);
  while (seen < least &&
         !std::atomic_ref(place).compare_exchange_weak(seen, least, std::memory_order_relaxed)) {
  }
#endif
}

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_ATOMICS_H_
