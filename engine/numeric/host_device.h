// Code in this folder compiles for both the CPU and the GPU, so that both give the same bytes.

#ifndef RIFFLE_ENGINE_NUMERIC_HOST_DEVICE_H_
#define RIFFLE_ENGINE_NUMERIC_HOST_DEVICE_H_

#include "proto/units.h"

#ifdef __CUDACC__
#define RIFFLE_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define RIFFLE_HOST_DEVICE inline
#endif

#endif  // RIFFLE_ENGINE_NUMERIC_HOST_DEVICE_H_
