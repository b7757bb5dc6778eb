// One plan's trip to the server and back: in one message each way if it is small, else as a stream.

#ifndef RIFFLE_CLIENT_PLAN_CALL_H_
#define RIFFLE_CLIENT_PLAN_CALL_H_

#include <vector>

#include "client/connection.h"
#include "client/plan_state.h"

namespace riffle::internal {

// The plan has its outputs.
absl::StatusOr<std::vector<Tensor>> RunPlan(Connection& connection, PlanState plan,
                                            const CallOptions& options);

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PLAN_CALL_H_
