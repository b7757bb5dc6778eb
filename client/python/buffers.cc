#include "client/python/buffers.h"

#include <array>
#include <atomic>
#include <memory>

namespace riffle::python {
namespace {

namespace nb = nanobind;

struct HeldBuffer {
  Py_buffer view{};
  HeldBuffer* next = nullptr;
};

// A list with no lock, so that a fork cannot leave it locked.
std::atomic<HeldBuffer*> returned_buffers = nullptr;

void Return(HeldBuffer* buffer) {
  buffer->next = returned_buffers;
  while (!returned_buffers.compare_exchange_weak(buffer->next, buffer)) {
  }
}

int ExportBytes(PyObject* self, Py_buffer* view, int flags) {
  const std::span bytes = nb::inst_ptr<PyTensor>(self)->tensor.bytes();
  return PyBuffer_FillInfo(view, self, const_cast<std::byte*>(bytes.data()), std::ssize(bytes),
                           /*readonly=*/0, flags);
}

}  // namespace

void ReleaseReturnedBuffers() {
  for (HeldBuffer* next = returned_buffers.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<HeldBuffer> buffer(next);
    next = buffer->next;
    PyBuffer_Release(&buffer->view);
  }
}

Tensor ViewBuffer(nb::handle exporter, TensorType type) {
  auto buffer = std::make_unique<HeldBuffer>();
  if (PyObject_GetBuffer(exporter.ptr(), &buffer->view, PyBUF_SIMPLE) != 0)
    throw nb::python_error();
  const std::span bytes(static_cast<const std::byte*>(buffer->view.buf), buffer->view.len);
  return {std::move(type), bytes, std::shared_ptr<HeldBuffer>(buffer.release(), Return)};
}

nb::class_<PyTensor> DefineTensor(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(ExportBytes)}, {}}};
  return {module, "Tensor", nb::type_slots(slots.data())};
}

}  // namespace riffle::python
