// Memory and tensors on a device.

#ifndef RIFFLE_ENGINE_TENSOR_H_
#define RIFFLE_ENGINE_TENSOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "engine/budget.h"
#include "riffle/tensor_type.h"

namespace riffle::engine {

// A block of a device's memory; in a dry run, just its size.
class Allocation {
 public:
  // The bytes that one plan has allocated and not yet freed.
  using Tally = std::atomic<int64_t>;

  Allocation(std::shared_ptr<std::byte> memory, int64_t bytes, std::shared_ptr<Tally> tally)
      : memory_(std::move(memory)), bytes_(bytes), tally_(std::move(tally)) {
    *tally_ += bytes_;
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    if (tally_ != nullptr) *tally_ -= bytes_;
  }

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }

  // Takes its bytes out of its plan's reservation, and holds them for as long as it lives.
  void MakeResident(Reservation& plan_reservation) {
    if (tally_ == nullptr) return;
    *std::exchange(tally_, nullptr) -= bytes_;
    resident_ = plan_reservation.SplitResident(bytes_);
  }

  // Whether a quantized tensor's scales and zero points are known to be valid.
  std::atomic<bool> has_valid_scales = false;

 private:
  Reservation resident_;  // First, so that it is given back only after the memory.
  std::shared_ptr<std::byte> memory_;
  int64_t bytes_;
  std::shared_ptr<Tally> tally_;
};

using Buffer = std::shared_ptr<Allocation>;

// Dense, row-major, and immutable once computed. One with no buffer stands for a result that
// nobody wanted.
struct Tensor {
  TensorType type;
  Buffer buffer;

  explicit operator bool() const { return buffer != nullptr; }

  template <class T = std::byte>
  T* data() const {
    return buffer == nullptr ? nullptr : buffer->data<T>();
  }

  Tensor Reshaped(Shape shape) const { return {type.WithShape(std::move(shape)), buffer}; }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_TENSOR_H_
