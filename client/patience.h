// When to stop waiting.

#ifndef RIFFLE_CLIENT_PATIENCE_H_
#define RIFFLE_CLIENT_PATIENCE_H_

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "proto/clock.h"

namespace riffle::internal {

inline absl::Status TimedOut() {
  return absl::DeadlineExceededError("the call did not finish within its timeout");
}

// Every wait in the client lasts at most `kPoll`, and then asks this. Not thread-safe.
class Patience {
 public:
  static constexpr std::chrono::milliseconds kPoll{20};

  // `interrupted` is called about every `kPoll`; once it gives an error, so does `Check`.
  Patience(std::optional<Clock::time_point> deadline, std::function<absl::Status()> interrupted)
      : deadline_(deadline), interrupted_(std::move(interrupted)) {}

  const std::optional<Clock::time_point>& deadline() const { return deadline_; }

  absl::Status Check() {
    const Clock::time_point now = Clock::now();
    if (deadline_ && now >= *deadline_) ended_.Update(TimedOut());
    if (ended_.ok() && now >= next_poll_) {
      next_poll_ = now + kPoll;
      ended_ = interrupted_();
    }
    return ended_;
  }

  // How long to wait before the next `Check`.
  Clock::duration NextWait() const {
    return std::max(std::min(deadline_.value_or(next_poll_), next_poll_) - Clock::now(),
                    Clock::duration::zero());
  }

 private:
  std::optional<Clock::time_point> deadline_;
  std::function<absl::Status()> interrupted_;
  Clock::time_point next_poll_ = Clock::now() + kPoll;
  absl::Status ended_;
};

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PATIENCE_H_
