// A tensor in this process's memory, or on a server.

#ifndef RIFFLE_TENSOR_H_
#define RIFFLE_TENSOR_H_

#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "riffle/tensor_type.h"

namespace riffle {

// Where a resident tensor is.
struct Residence {
  std::string handle;
  std::string name;  // Empty if it has none.
  std::string instance_id;
};

// Cheap to copy: copies share the bytes, or the hold on the server. An unnamed resident tensor is
// released when its last copy goes.
class Tensor {
 public:
  Tensor() = default;

  // Dense, row-major bytes. With no owner they are borrowed, and must stay as they are until every
  // call that was given them has returned.
  Tensor(TensorType type, std::span<const std::byte> bytes,
         std::shared_ptr<const void> owner = nullptr)
      : type_(std::move(type)), bytes_(bytes), owner_(std::move(owner)) {}

  Tensor(TensorType type, std::shared_ptr<const Residence> residence)
      : type_(std::move(type)), residence_(std::move(residence)) {}

  // Borrows a vector, array or span of numbers; as 1-D if no shape is given.
  template <std::ranges::contiguous_range Range>
  static Tensor View(const Range& values, Shape shape) {
    return {{DtypeOf<std::ranges::range_value_t<Range>>(), std::move(shape)},
            std::as_bytes(std::span(values))};
  }
  template <std::ranges::contiguous_range Range>
  static Tensor View(const Range& values) {
    return View(values, {std::ranges::ssize(values)});
  }

  // Owns a copy of one number, and has no axes.
  template <class T>
  static Tensor Scalar(T value) {
    const auto owned = std::make_shared<const T>(value);
    return {{DtypeOf<T>(), {}}, std::as_bytes(std::span(owned.get(), 1)), owned};
  }

  const TensorType& type() const { return type_; }
  Dtype dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }

  // Null for a tensor in this process.
  const Residence* residence() const { return residence_.get(); }

  // Empty for a resident tensor; `Client::Get` fetches it.
  std::span<const std::byte> bytes() const { return bytes_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // Empty unless T is the dtype's C++ type.
  template <class T>
  std::span<const T> values() const {
    if (DtypeOf<T>() != dtype()) return {};
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  TensorType type_{.shape = {0}};
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const Residence> residence_;
};

}  // namespace riffle

#endif  // RIFFLE_TENSOR_H_
