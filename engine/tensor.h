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
  void OutlivePlan(Reservation& plan_reservation) {
    if (tally_ == nullptr) return;
    *std::exchange(tally_, nullptr) -= bytes_;
    const absl::MutexLock lock(&mutex_);
    own_ = plan_reservation.Split(bytes_);
  }

  // Whether a quantized tensor's scales and zero points are known to be valid.
  std::atomic<bool> has_valid_scales = false;

 private:
  friend class Residency;

  void CountResidencies(int change) {
    const absl::MutexLock lock(&mutex_);
    own_.SetResident((residencies_ += change) > 0);
  }

  absl::Mutex mutex_;
  int residencies_ ABSL_GUARDED_BY(mutex_) = 0;
  Reservation own_ ABSL_GUARDED_BY(mutex_);  // Given back only after the memory.
  std::shared_ptr<std::byte> memory_;
  int64_t bytes_;
  std::shared_ptr<Tally> tally_;
};

using Buffer = std::shared_ptr<Allocation>;

// While one of these lives, a buffer that has outlived its plan counts as resident. Without one,
// only running plans hold it, and others can wait for them.
class Residency {
 public:
  Residency() = default;
  explicit Residency(Buffer buffer) : buffer_(std::move(buffer)) { buffer_->CountResidencies(1); }
  Residency(Residency&& other) noexcept = default;
  Residency& operator=(Residency&& other) noexcept {
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  ~Residency() {
    if (buffer_ != nullptr) buffer_->CountResidencies(-1);
  }

 private:
  Buffer buffer_;
};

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
