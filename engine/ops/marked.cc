#include "engine/ops/marked.h"

#include "engine/ops/arguments.h"

namespace riffle::engine {

absl::StatusOr<Marked> Marked::Where(Context& context, int64_t length, const Test& test) {
  Marked marked;
  const int64_t words = Marks{length}.word_count();
  ASSIGN_OR_RETURN(marked.words_, context.Allocate({Dtype::kUint64, {words}}));
  ASSIGN_OR_RETURN(marked.running_, context.Allocate({Dtype::kInt64, {words}}));
  marked.marks_ = {length, marked.words_.data<uint64_t>(), marked.running_.data<int64_t>()};
  RETURN_IF_ERROR(context.backend().Mark(test, marked.marks_));
  return marked;
}

absl::StatusOr<int64_t> Marked::Count(Context& context, int64_t most) const {
  return context.ReadSize(running_, marks_.word_count() - 1, most);
}

absl::StatusOr<Tensor> Marked::List(Context& context, int64_t count, Dtype dtype) const {
  ASSIGN_OR_RETURN(const Tensor positions, context.Allocate({dtype, {count + 1}}));
  RETURN_IF_ERROR(context.backend().ListMarked(marks_, WriteIndices(positions)));
  return positions.Reshaped({count});
}

}  // namespace riffle::engine
