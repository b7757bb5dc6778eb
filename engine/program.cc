#include "engine/program.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_join.h"
#include "proto/convert.h"
#include "proto/status.h"

namespace riffle::engine {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kUnread = -1;

int PositionOf(std::string_view result, const Operation& operation) {
  return static_cast<int>(std::ranges::find(operation.results, result) - operation.results.begin());
}

absl::Status CheckCount(std::string_view what, int count) {
  if (count <= kMaxPlanItems) return absl::OkStatus();
  return Invalid("the plan has ", count, " ", what, "; the limit is ", kMaxPlanItems);
}

}  // namespace

// The state of one run, as its operations see it.
class Program::Execution final : public Context {
 public:
  Execution(const Program& program, Backend& backend, std::vector<Tensor> inputs)
      : program_(program), backend_(backend), slots_(std::move(inputs)) {
    slots_.resize(program.last_reader_.size());
  }

  absl::Status RunStep(int number) {
    step_ = &program_.steps_[number];
    for (const int slot : step_->operands) {
      RETURN_IF_ERROR(program_.CheckPresent(slots_, slot));
      if (slots_[slot].type.quantization && step_->operation->operands == Operands::kPlain)
        return Invalid("an operand is quantized; dequantize it first");
    }
    ASSIGN_OR_RETURN(Results results, step_->operation->run(*this, *step_->message));
    for (int slot = step_->first_result; Tensor& result : results) {
      if (program_.last_reader_[slot] != kUnread) slots_[slot] = std::move(result);
      ++slot;
    }
    for (const int slot : step_->operands) {
      if (program_.last_reader_[slot] == number) slots_[slot] = {};
    }
    return absl::OkStatus();
  }

  const std::vector<Tensor>& slots() const { return slots_; }

  Backend& backend() override { return backend_; }

  const Tensor& operand(const v1::Value& value) const override {
    return slots_[*program_.SlotOf(value)];
  }

  bool wants(std::string_view result) const override {
    const int slot = step_->first_result + PositionOf(result, *step_->operation);
    return program_.last_reader_[slot] != kUnread;
  }

  absl::StatusOr<int64_t> ReadSize(const Tensor& sizes, int64_t position, int64_t most) override {
    if (backend_.workspace().dry()) {
      lengths_are_exact_ = false;
      return most;
    }
    return backend_.Read(sizes.data() + position * sizeof(int64_t), sizeof(int64_t));
  }

  bool lengths_are_exact() const override { return lengths_are_exact_; }

 private:
  const Program& program_;
  Backend& backend_;
  std::vector<Tensor> slots_;
  const Step* step_ = nullptr;
  bool lengths_are_exact_ = true;
};

absl::Status CheckPlanSize(const v1::Plan& plan) {
  RETURN_IF_ERROR(CheckCount("inputs", plan.inputs_size()));
  RETURN_IF_ERROR(CheckCount("steps", plan.steps_size()));
  RETURN_IF_ERROR(CheckCount("outputs", plan.outputs_size()));
  return plan.outputs().empty() ? Invalid("the plan has no outputs") : absl::OkStatus();
}

absl::StatusOr<Program> Program::Compile(const v1::Plan& plan) {
  RETURN_IF_ERROR(CheckPlanSize(plan));
  Program program;
  program.inputs_ = plan.inputs_size();
  program.last_reader_.resize(program.inputs_, kUnread);
  for (const v1::Step& step : plan.steps()) {
    RETURN_IF_ERROR(Within(program.AddStep(step), "step ", program.steps_.size()));
  }
  for (const v1::Output& output : plan.outputs()) {
    const absl::StatusOr<int> slot = program.SlotOf(output.value());
    RETURN_IF_ERROR(Within(slot.status(), "output ", program.outputs_.size()));
    program.outputs_.push_back(*slot);
  }
  program.MarkLastReaders();
  return program;
}

absl::Status Program::AddStep(const v1::Step& step) {
  if (step.operation_case() == v1::Step::OPERATION_NOT_SET) {
    return Invalid("it has no operation, or one that this server (", RIFFLE_VERSION,
                   ") does not know");
  }
  const FieldDescriptor* field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
  const Message& message = v1::Step::GetReflection()->GetMessage(step, field);
  Step added{.field = field,
             .message = &message,
             .operation = FindOperation(typeid(message)),
             .first_result = static_cast<int>(last_reader_.size())};
  RETURN_IF_ERROR(AddOperands(message, added));
  last_reader_.resize(last_reader_.size() + added.operation->results.size(), kUnread);
  steps_.push_back(std::move(added));
  return absl::OkStatus();
}

// Every v1::Value in the message is an operand. One that is neither optional nor in a oneof must be
// set.
absl::Status Program::AddOperands(const Message& message, Step& step) const {
  if (message.GetDescriptor() == v1::Value::descriptor()) {
    ASSIGN_OR_RETURN(step.operands.emplace_back(), SlotOf(static_cast<const v1::Value&>(message)));
    return absl::OkStatus();
  }
  const auto* reflection = message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->message_type() == nullptr) continue;
    const auto add = [&](const Message& part) {
      return Within(AddOperands(part, step), field->name());
    };
    if (field->is_repeated()) {
      const int count = reflection->FieldSize(message, field);
      RETURN_IF_ERROR(CheckCount(field->name(), count));
      for (int j = 0; j < count; ++j) {
        RETURN_IF_ERROR(add(reflection->GetRepeatedMessage(message, field, j)));
      }
    } else if (field->containing_oneof() == nullptr || reflection->HasField(message, field)) {
      RETURN_IF_ERROR(add(reflection->GetMessage(message, field)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int> Program::SlotOf(const v1::Value& value) const {
  if (value.has_input()) {
    if (std::cmp_less(value.input(), inputs_)) return static_cast<int>(value.input());
    return Invalid("input ", value.input(), " does not exist; the plan has ", inputs_);
  }
  if (!value.has_step()) return Invalid("neither an input nor a step is given");
  if (value.step() >= steps_.size()) return Invalid("step ", value.step(), " is no earlier step");
  const Step& step = steps_[value.step()];
  const int position = value.result().empty() ? 0 : PositionOf(value.result(), *step.operation);
  if (position < std::ssize(step.operation->results)) return step.first_result + position;
  return Invalid(step.field->name(), " has no result ", Quote(value.result()), "; it has ",
                 absl::StrJoin(step.operation->results, ", ", absl::StreamFormatter()));
}

void Program::MarkLastReaders() {
  int number = static_cast<int>(steps_.size());
  for (const int slot : outputs_) last_reader_[slot] = number;
  for (Step& step : steps_ | std::views::reverse) {
    --number;
    const auto readers =
        std::span(last_reader_).subspan(step.first_result, step.operation->results.size());
    step.needed = std::ranges::max(readers) != kUnread;
    if (!step.needed) continue;
    for (const int slot : step.operands) last_reader_[slot] = std::max(last_reader_[slot], number);
  }
}

std::string Program::NameOf(int step) const {
  const std::string name(steps_[step].field->name());
  return steps_.size() == 1 ? name : Text("step ", step, " (", name, ")");
}

absl::Status Program::CheckPresent(const std::vector<Tensor>& slots, int slot) const {
  if (slots[slot]) return absl::OkStatus();
  const auto maker = std::ranges::upper_bound(steps_, slot, {}, &Step::first_result) - 1;
  return Invalid(NameOf(static_cast<int>(maker - steps_.begin())), " gives no ",
                 Quote(maker->operation->results[slot - maker->first_result]),
                 " with these arguments");
}

absl::StatusOr<std::vector<Tensor>> Program::Run(Backend& backend, std::vector<Tensor> inputs,
                                                 Abandoned abandoned) const {
  Execution execution(*this, backend, std::move(inputs));
  for (int number = 0; number < std::ssize(steps_); ++number) {
    if (!steps_[number].needed) continue;
    if (number > 0 && abandoned()) return absl::CancelledError("the call ended between two steps");
    if (const absl::Status status = execution.RunStep(number); !status.ok()) {
      return Within(status, NameOf(number));
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const int slot : outputs_) {
    RETURN_IF_ERROR(CheckPresent(execution.slots(), slot));
    outputs.push_back(execution.slots()[slot]);
  }
  return outputs;
}

}  // namespace riffle::engine
