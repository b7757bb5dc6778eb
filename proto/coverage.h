// Which of a tensor's bytes have arrived.

#ifndef RIFFLE_PROTO_COVERAGE_H_
#define RIFFLE_PROTO_COVERAGE_H_

#include <cstdint>
#include <map>

#include "absl/status/status.h"

namespace riffle {

// Not thread-safe.
class Coverage {
 public:
  explicit Coverage(int64_t total) : total_(total) {}

  // Records a run, unless it is out of range or some of it has arrived before.
  absl::Status Add(uint64_t offset, uint64_t size);

  // Names the first missing run, if there is one.
  absl::Status CheckComplete() const;

 private:
  int64_t total_;
  std::map<int64_t, int64_t> runs_;  // Start to end; no two touch.
};

}  // namespace riffle

#endif  // RIFFLE_PROTO_COVERAGE_H_
