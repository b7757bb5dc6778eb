// A plan's message, and the tensors that its inputs stand for.

#ifndef RIFFLE_CLIENT_PLAN_STATE_H_
#define RIFFLE_CLIENT_PLAN_STATE_H_

#include <vector>

#include "absl/status/status.h"
#include "riffle/plan.h"
#include "riffle/v1/plan.pb.h"

namespace riffle::internal {

struct PlanState {
  // Makes `reference` point to the operand; a tensor becomes an input, unless it is one already.
  absl::Status Refer(const Operand& operand, v1::Value& reference);

  // Once for each call, so that a retry repeats its draws.
  void SeedUnseededSteps();

  uint64_t id = 0;
  // Inputs in this process have their types here, but no contents.
  v1::Plan message;
  std::vector<Tensor> inputs;
  absl::Status first_error;
};

Residence ResidenceOf(const v1::Resident& resident);
void SetResident(const Residence& residence, v1::Resident& resident);

}  // namespace riffle::internal

#endif  // RIFFLE_CLIENT_PLAN_STATE_H_
