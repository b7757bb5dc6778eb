// Preloaded into a server, this breaks its CUDA context when somebody opens $RIFFLE_FAULT_FIFO.

#include <cstdlib>
#include <fstream>
#include <thread>

namespace {

__global__ void WriteThrough(int* pointer) { *pointer = 1; }

__attribute__((constructor)) void AwaitTheSignal() {
  std::thread([] {
    // Opening it waits for a reader, who then sees its end once the fault has happened.
    std::ofstream fifo(std::getenv("RIFFLE_FAULT_FIFO"));
    WriteThrough<<<1, 1>>>(nullptr);
    fifo << cudaGetErrorName(cudaDeviceSynchronize());
  }).detach();
}

}  // namespace
