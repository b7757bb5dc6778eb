#ifndef RIFFLE_CLIENT_FORMATS_PARALLEL_H_
#define RIFFLE_CLIENT_FORMATS_PARALLEL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace riffle::formats {

// Runs each task, on a thread for each core. They start in order.
void RunTasks(int64_t count, absl::FunctionRef<void(int64_t)> task);

}  // namespace riffle::formats

#endif  // RIFFLE_CLIENT_FORMATS_PARALLEL_H_
