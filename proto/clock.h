#ifndef RIFFLE_PROTO_CLOCK_H_
#define RIFFLE_PROTO_CLOCK_H_

#include <chrono>

namespace riffle {

// Not the calendar's clock, which can jump.
using Clock = std::chrono::steady_clock;

inline double Milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

}  // namespace riffle

#endif  // RIFFLE_PROTO_CLOCK_H_
