#include "tests/support/model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "tests/support/data.h"

namespace riffle::test::model {

long double NumberAt(const Tensor& x, int64_t position) {
  const int width = WidthOf(x.dtype());
  uint64_t bits = 0;
  std::memcpy(&bits, &x.bytes()[position * width], width);
  const int64_t with_sign = static_cast<int64_t>(bits << (64 - 8 * width)) >> (64 - 8 * width);
  switch (x.dtype()) {
    case Dtype::kBool:
      return bits != 0 ? 1 : 0;
    case Dtype::kFloat16: {
      const int exponent = static_cast<int>(bits >> 10 & 31);
      const auto fraction = static_cast<double>(bits & 1023);
      const double sign = with_sign < 0 ? -1 : 1;
      if (exponent == 31) return fraction == 0 ? sign * INFINITY : NAN;
      return sign * (exponent == 0 ? std::ldexp(fraction, -24)
                                   : std::ldexp(1024 + fraction, exponent - 25));
    }
    case Dtype::kBfloat16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Dtype::kFloat32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Dtype::kFloat64:
      return std::bit_cast<double>(bits);
    default:
      if (KindOf(x.dtype()) == DtypeKind::kTime && with_sign == INT64_MIN) return NAN;
      if (KindOf(x.dtype()) == DtypeKind::kUnsigned) return bits;
      return with_sign;
  }
}

Tensor Pick(const Tensor& x, const std::vector<int64_t>& positions, const Shape& shape) {
  const int width = WidthOf(x.dtype());
  return Build(x.type().WithShape(shape), [&](int64_t i, std::byte* to) {
    std::memcpy(to, &x.bytes()[positions[i] * width], width);
  });
}

Dtype DtypeOf(IndexDtype index_dtype) {
  return index_dtype == IndexDtype::kInt32 ? Dtype::kInt32 : Dtype::kInt64;
}

namespace {

bool Precedes(long double a, long double b, bool descending, Nans nans) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) != std::isnan(b) && std::isnan(a) == (nans == Nans::kFirst);
  return descending ? a > b : a < b;
}

// The places in a stable sort of the `length` elements from `start`, `stride` apart.
std::vector<int64_t> FirstK(const Tensor& x, int64_t start, int64_t length, int64_t stride,
                            const TopKOptions& options) {
  std::vector<long double> numbers(length);
  for (int64_t i = 0; i < length; ++i) numbers[i] = NumberAt(x, start + i * stride);
  std::vector<int64_t> order(length);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
    return Precedes(numbers[i], numbers[j], options.largest, options.nans);
  });
  order.resize(std::min(options.k, length));
  if (!options.sorted) std::ranges::sort(order);
  return order;
}

struct Split {
  Split(const Tensor& x, Axis axis) : shape(axis ? x.shape() : Shape{x.type().elements()}) {
    at = (axis.value_or(0) + std::ssize(shape)) % std::ssize(shape);
    length = shape[at];
    for (int64_t i = 0; i < at; ++i) outer *= shape[i];
    for (int64_t i = at + 1; i < std::ssize(shape); ++i) inner *= shape[i];
  }

  // The shape with other lengths in the axis's place.
  Shape With(const Shape& lengths) const {
    Shape result = shape;
    result.insert(result.erase(result.begin() + at), lengths.begin(), lengths.end());
    return result;
  }

  Shape shape;
  int64_t at = 0;
  int64_t outer = 1;
  int64_t length = 0;
  int64_t inner = 1;
};

Selected<Tensor> RaggedTopK(const Tensor& x, const Tensor& offsets, const TopKOptions& options) {
  std::vector<int64_t> positions;
  std::vector<int64_t> starts = {0};
  for (int64_t i = 0; i + 1 < offsets.type().elements(); ++i) {
    const auto begin = static_cast<int64_t>(NumberAt(offsets, i));
    const auto end = static_cast<int64_t>(NumberAt(offsets, i + 1));
    for (const int64_t place : FirstK(x, begin, end - begin, 1, options))
      positions.push_back(begin + place);
    starts.push_back(std::ssize(positions));
  }
  return {Pick(x, positions, {std::ssize(positions)}),
          Integers(positions, DtypeOf(options.index_dtype)), Integers(starts)};
}

}  // namespace

Selected<Tensor> TopK(const Tensor& x, const TopKOptions& options) {
  if (options.offsets) return RaggedTopK(x, std::get<Tensor>(*options.offsets), options);
  const Split split(x, options.axis);
  std::vector<int64_t> places(split.outer * options.k * split.inner);
  std::vector<int64_t> positions(places.size());
  for (int64_t o = 0; o < split.outer; ++o) {
    for (int64_t i = 0; i < split.inner; ++i) {
      const int64_t start = o * split.length * split.inner + i;
      int64_t slot = o * options.k * split.inner + i;
      for (const int64_t place : FirstK(x, start, split.length, split.inner, options)) {
        places[slot] = place;
        positions[slot] = start + place * split.inner;
        slot += split.inner;
      }
    }
  }
  const Shape shape = split.With({options.k});
  return {Pick(x, positions, shape),
          WithShape(Integers(places, DtypeOf(options.index_dtype)), shape)};
}

Selected<Tensor> Kth(const Tensor& x, const KthOptions& options) {
  const Selected<Tensor> first = TopK(x, {.k = std::abs(options.k),
                                          .axis = options.axis,
                                          .largest = options.k < 0,
                                          .nans = options.nans,
                                          .index_dtype = options.index_dtype});
  const Tensor last = WithShape(Integers({-1}), {});
  return {Take(first.values, last, options.axis), Take(first.indices, last, options.axis)};
}

Selected<Tensor> Sort(const Tensor& x, const SortOptions& options) {
  Selected<Tensor> all = TopK(x, {.k = Split(x, options.axis).length,
                                  .axis = options.axis,
                                  .largest = options.descending,
                                  .nans = options.nans,
                                  .offsets = options.offsets,
                                  .index_dtype = options.index_dtype});
  all.offsets.reset();
  return all;
}

Tensor SortedOrder(const std::vector<Tensor>& keys, const SortedOrderOptions& options) {
  std::vector<int64_t> rows(keys.front().type().elements());
  std::ranges::iota(rows, 0);
  std::ranges::stable_sort(rows, [&](int64_t i, int64_t j) {
    for (size_t k = 0; k < keys.size(); ++k) {
      const bool descending = !options.descending.empty() && options.descending[k];
      if (Precedes(NumberAt(keys[k], i), NumberAt(keys[k], j), descending, options.nans))
        return true;
      if (Precedes(NumberAt(keys[k], j), NumberAt(keys[k], i), descending, options.nans))
        return false;
    }
    return false;
  });
  return Integers(rows, DtypeOf(options.index_dtype));
}

Tensor SearchSorted(const Tensor& sorted, const Tensor& x, const SearchSortedOptions& options) {
  std::vector<int64_t> places(x.type().elements());
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    for (int64_t j = 0; j < sorted.type().elements(); ++j) {
      places[i] +=
          options.side == Side::kLeft
              ? Precedes(NumberAt(sorted, j), NumberAt(x, i), options.descending, options.nans)
              : !Precedes(NumberAt(x, i), NumberAt(sorted, j), options.descending, options.nans);
    }
  }
  return WithShape(Integers(places, DtypeOf(options.index_dtype)), x.shape());
}

Tensor TakeAlongAxis(const Tensor& x, const Tensor& indices, Axis axis) {
  const Split from(x, axis);
  const Split to(indices, axis);
  std::vector<int64_t> positions(indices.type().elements());
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    const auto index = static_cast<int64_t>(NumberAt(indices, i));
    positions[i] = (i / to.inner / to.length * from.length + index) * to.inner + i % to.inner;
  }
  return Pick(x, positions, indices.shape());
}

Tensor Take(const Tensor& x, const Tensor& indices, Axis axis) {
  const Split split(x, axis);
  std::vector<int64_t> positions;
  for (int64_t o = 0; o < split.outer; ++o) {
    for (int64_t j = 0; j < indices.type().elements(); ++j) {
      const int64_t index =
          (static_cast<int64_t>(NumberAt(indices, j)) + split.length) % split.length;
      for (int64_t i = 0; i < split.inner; ++i)
        positions.push_back((o * split.length + index) * split.inner + i);
    }
  }
  return Pick(x, positions, split.With(indices.shape()));
}

Tensor Concat(const std::vector<Tensor>& parts, int axis) {
  const Split first(parts.front(), axis);
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  for (int64_t o = 0; o < first.outer; ++o) {
    for (const Tensor& part : parts) {
      const size_t row = part.bytes().size() / first.outer;
      bytes->append_range(part.bytes().subspan(o * row, row));
    }
  }
  int64_t length = 0;
  for (const Tensor& part : parts) length += part.shape()[first.at];
  return {parts.front().type().WithShape(first.With({length})), *bytes, bytes};
}

}  // namespace riffle::test::model
