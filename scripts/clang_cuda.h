// What the linter's CUDA headers lack.

template <class T>
__attribute__((device)) void __stcs(T* to, T value);
