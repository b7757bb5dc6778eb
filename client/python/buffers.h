// Python's buffers as tensors, and tensors as Python's buffers.

#ifndef RIFFLE_CLIENT_PYTHON_BUFFERS_H_
#define RIFFLE_CLIENT_PYTHON_BUFFERS_H_

#include <nanobind/nanobind.h>

#include "riffle/tensor.h"

namespace riffle::python {

// gRPC may let go of a buffer on any thread, even while Python exits. So buffers are only listed
// then, and released here, which needs the GIL.
void ReleaseReturnedBuffers();

// As an object's first member, this releases the buffers that the other members held.
struct BufferReleaser {
  BufferReleaser() = default;
  BufferReleaser(const BufferReleaser&) = default;
  BufferReleaser& operator=(const BufferReleaser&) = default;
  ~BufferReleaser() { ReleaseReturnedBuffers(); }
};

struct PyTensor {
  explicit PyTensor(Tensor tensor) : tensor(std::move(tensor)) {}

  BufferReleaser releaser;
  Tensor tensor;
};

// A tensor that keeps a contiguous buffer alive.
Tensor ViewBuffer(nanobind::handle exporter, TensorType type);

// Defines the class Tensor, which exports its bytes as a writable buffer.
nanobind::class_<PyTensor> DefineTensor(nanobind::module_& module);

}  // namespace riffle::python

#endif  // RIFFLE_CLIENT_PYTHON_BUFFERS_H_
