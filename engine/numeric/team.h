// A team is the threads that work on one small item together: on a GPU a warp, and otherwise one.

#ifndef RIFFLE_ENGINE_NUMERIC_TEAM_H_
#define RIFFLE_ENGINE_NUMERIC_TEAM_H_

#include <cstdint>

#include "proto/host_device.h"

namespace riffle::engine {

struct Solo {
  static constexpr int kSize = 1;

  RIFFLE_HOST_DEVICE static bool leads() { return true; }

  // Calls visit(i, n) on one thread for each i below `length`, which is at most kMost; it is that
  // thread's n-th.
  template <int kMost, class Visitor>
  RIFFLE_HOST_DEVICE static void ForEach(int length, Visitor visit) {
    for (int i = 0; i < length; ++i) visit(i, i);
  }

  // The same for any length, and without n.
  template <class Visitor>
  RIFFLE_HOST_DEVICE static void Loop(int length, Visitor visit) {
    for (int i = 0; i < length; ++i) visit(i);
  }

  // How many of size(0), size(1) and so on fit in `room` together. All `length` of them do not.
  template <class Size>
  RIFFLE_HOST_DEVICE static int CountFitting(int /*length*/, uint64_t room, Size size) {
    int count = 0;
    for (uint64_t sum = 0; (sum += size(count)) <= room;) ++count;
    return count;
  }

  // Over the team, for all of it.
  RIFFLE_HOST_DEVICE static uint32_t Max(uint32_t value) { return value; }
  RIFFLE_HOST_DEVICE static uint64_t Sum(uint64_t value) { return value; }
};

// A team's action, as one thread's.
template <class TeamAction>
struct Alone {
  TeamAction action;

  RIFFLE_HOST_DEVICE void operator()(int64_t i) const { action(i, Solo()); }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_TEAM_H_
