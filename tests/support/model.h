// What each operation means, as plainly as it can be said. It shares no code with the engine.

#ifndef RIFFLE_TESTS_SUPPORT_MODEL_H_
#define RIFFLE_TESTS_SUPPORT_MODEL_H_

#include <vector>

#include "riffle/plan.h"
#include "riffle/tensor.h"

namespace riffle::test::model {

Selected<Tensor> TopK(const Tensor& x, const TopKOptions& options);
Selected<Tensor> Kth(const Tensor& x, const KthOptions& options);
Tensor Take(const Tensor& x, const Tensor& indices, Axis axis);
Tensor Concat(const std::vector<Tensor>& parts, int axis);

}  // namespace riffle::test::model

#endif  // RIFFLE_TESTS_SUPPORT_MODEL_H_
