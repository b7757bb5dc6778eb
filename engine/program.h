// A plan with its references resolved and its unused work removed.

#ifndef RIFFLE_ENGINE_PROGRAM_H_
#define RIFFLE_ENGINE_PROGRAM_H_

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "engine/backend.h"
#include "engine/budget.h"
#include "engine/operation.h"
#include "riffle/v1/plan.pb.h"

namespace riffle::engine {

// Whether the plan has some outputs, and not too many inputs, steps or outputs.
absl::Status CheckPlanSize(const v1::Plan& plan);

class Program {
 public:
  // The plan must outlive the program.
  static absl::StatusOr<Program> Compile(const v1::Plan& plan);

  // The plan's outputs. Each tensor is freed as soon as its last reader has run.
  absl::StatusOr<std::vector<Tensor>> Run(Backend& backend, std::vector<Tensor> inputs,
                                          Abandoned abandoned) const;

 private:
  class Execution;

  // Values live in slots: the inputs first, then each step's results.
  struct Step {
    const google::protobuf::FieldDescriptor* field;  // Its place in v1::Step.
    const google::protobuf::Message* message;
    const Operation* operation;
    int first_result;
    absl::InlinedVector<int, 4> operands;
    bool needed = false;
  };

  absl::Status AddStep(const v1::Step& step);
  absl::Status AddOperands(const google::protobuf::Message& message, Step& step) const;
  absl::StatusOr<int> SlotOf(const v1::Value& value) const;
  void MarkLastReaders();
  std::string NameOf(int step) const;
  absl::Status CheckPresent(const std::vector<Tensor>& slots, int slot) const;

  int inputs_ = 0;
  std::vector<Step> steps_;
  std::vector<int> outputs_;
  // For each slot: a step's number, the number of steps for an output, or kUnread.
  std::vector<int> last_reader_;
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_PROGRAM_H_
