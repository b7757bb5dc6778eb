// For code that compiles for both the CPU and the GPU, so that both give the same bytes.

#ifndef RIFFLE_PROTO_HOST_DEVICE_H_
#define RIFFLE_PROTO_HOST_DEVICE_H_

#include "proto/units.h"

#ifdef __CUDACC__
#define RIFFLE_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define RIFFLE_HOST_DEVICE inline
#endif

#define RIFFLE_PRAGMA(text) _Pragma(#text)
#ifdef __CUDA_ARCH__
#define RIFFLE_UNROLL RIFFLE_PRAGMA(unroll)
#define RIFFLE_UNROLL_BY(count) RIFFLE_PRAGMA(unroll count)
#elif defined(__CUDACC__)
#define RIFFLE_UNROLL
#define RIFFLE_UNROLL_BY(count)
#else
#define RIFFLE_UNROLL RIFFLE_PRAGMA(GCC unroll 32)
#define RIFFLE_UNROLL_BY(count)
#endif

namespace riffle {

// For data that streams past. On a GPU it then evicts nothing that is worth keeping in the cache.
template <class T>
RIFFLE_HOST_DEVICE T ReadOnce(const T* from) {
#ifdef __CUDA_ARCH__
  return __ldcs(from);
#else
  return *from;
#endif
}

}  // namespace riffle

#endif  // RIFFLE_PROTO_HOST_DEVICE_H_
