// What each operation means, as plainly as it can be said. It shares no code with the engine.

#ifndef RIFFLE_TESTS_SUPPORT_MODEL_H_
#define RIFFLE_TESTS_SUPPORT_MODEL_H_

#include <vector>

#include "riffle/plan.h"
#include "riffle/tensor.h"

namespace riffle::test::model {

// A long double holds every value of every dtype exactly.
long double NumberAt(const Tensor& x, int64_t position);
Tensor Pick(const Tensor& x, const std::vector<int64_t>& positions, const Shape& shape);
Dtype DtypeOf(IndexDtype index_dtype);

Selected<Tensor> TopK(const Tensor& x, const TopKOptions& options);
Selected<Tensor> Kth(const Tensor& x, const KthOptions& options);
Selected<Tensor> Sort(const Tensor& x, const SortOptions& options);
Tensor SortedOrder(const std::vector<Tensor>& keys, const SortedOrderOptions& options);
Tensor SearchSorted(const Tensor& sorted, const Tensor& x, const SearchSortedOptions& options);
// For indices of x's shape but for the axis.
Tensor TakeAlongAxis(const Tensor& x, const Tensor& indices, Axis axis);
Tensor Take(const Tensor& x, const Tensor& indices, Axis axis);
Tensor Concat(const std::vector<Tensor>& parts, int axis);

}  // namespace riffle::test::model

#endif  // RIFFLE_TESTS_SUPPORT_MODEL_H_
