#include "engine/cpu/ranges.h"

#include <atomic>

#include "engine/cpu/parallel.h"
#include "engine/cpu/vectorised.h"

namespace riffle::engine::cpu {
namespace {

// A functor's `Together` takes this many positions, and overlaps their reads.
constexpr int kTogether = 32;

template <class OneAction>
RIFFLE_VECTORISED void Act(const OneAction act, int64_t i, int64_t end) {
  if constexpr (requires { act.template Together<kTogether>(i); }) {
    for (; i + kTogether <= end; i += kTogether) act.template Together<kTogether>(i);
  }
  for (; i < end; ++i) act(i);
}

template <class IsFaulty>
RIFFLE_VECTORISED int64_t Search(const IsFaulty is_faulty, int64_t i, int64_t end) {
  if constexpr (requires { is_faulty.template Together<kTogether>(i); }) {
    while (i + kTogether <= end && !is_faulty.template Together<kTogether>(i)) i += kTogether;
  } else {
    // A loop with no early exit can be vectorised.
    constexpr int64_t kBlock = 1024;
    for (int faults = 0; i + kBlock <= end; i += kBlock) {
      for (int64_t j = i; j < i + kBlock; ++j) faults |= is_faulty(j) ? 1 : 0;
      if (faults != 0) break;
    }
  }
  while (i < end && !is_faulty(i)) ++i;
  return i;
}

}  // namespace

void ForEach(int64_t count, const Action& action, int64_t grain) {
  ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
    std::visit([&](const auto& act) { Act(act, begin, end); }, action);
  });
}

void ForEachByTeam(int64_t count, const TeamAction& action, int64_t grain) {
  ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
    std::visit([&]<class One>(const One& act) { Act(Alone<One>{act}, begin, end); }, action);
  });
}

std::optional<int64_t> FindFirst(int64_t count, const Fault& fault, int64_t grain) {
  std::atomic<int64_t> first = count;
  ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
    const int64_t i =
        std::visit([&](const auto& is_faulty) { return Search(is_faulty, begin, end); }, fault);
    for (int64_t seen = first; i < end && i < seen && !first.compare_exchange_weak(seen, i);) {
    }
  });
  return first < count ? std::optional(first.load()) : std::nullopt;
}

}  // namespace riffle::engine::cpu
