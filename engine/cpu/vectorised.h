// Plain loops, compiled for each kind of vector that an x86 processor may have.

#ifndef RIFFLE_ENGINE_CPU_VECTORISED_H_
#define RIFFLE_ENGINE_CPU_VECTORISED_H_

// Marks a function whose loops the compiler should vectorise, with all that it calls inlined. The
// loader picks the widest version that the processor runs.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define RIFFLE_VECTORISED \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define RIFFLE_VECTORISED [[gnu::flatten]]
#endif

#endif  // RIFFLE_ENGINE_CPU_VECTORISED_H_
