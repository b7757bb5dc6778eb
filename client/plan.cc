// Builds a plan's message by reflection, so that it needs to know no operation.

#include "riffle/plan.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/escaping.h"
#include "client/plan_state.h"
#include "proto/convert.h"
#include "proto/status.h"

namespace riffle {
namespace internal {

Residence ResidenceOf(const v1::Resident& resident) {
  return {resident.handle(), resident.name(), resident.instance_id()};
}

void SetResident(const Residence& residence, v1::Resident& resident) {
  resident.set_handle(residence.handle);
  resident.set_name(residence.name);
  resident.set_instance_id(residence.instance_id);
}

absl::Status PlanState::Refer(const Operand& operand, v1::Value& reference) {
  if (const auto* value = std::get_if<Value>(&operand)) {
    if (value->plan_id != id) return Invalid("a value from another plan was used in this one");
    reference.set_step(value->step);
    reference.set_result(value->result);
    return absl::OkStatus();
  }
  const auto& tensor = std::get<Tensor>(operand);
  RETURN_IF_ERROR(tensor.type().Validate());
  if (tensor.residence() == nullptr)
    RETURN_IF_ERROR(tensor.type().CheckBytes(std::ssize(tensor.bytes())));
  const auto same = std::ranges::find_if(inputs, [&](const Tensor& input) {
    return input.bytes().data() == tensor.bytes().data() &&
           input.residence() == tensor.residence() && input.type() == tensor.type();
  });
  reference.set_input(same - inputs.begin());
  if (same != inputs.end()) return absl::OkStatus();
  if (inputs.size() == kMaxPlanItems)
    return Invalid("the plan has more inputs than the limit of ", kMaxPlanItems);
  inputs.push_back(tensor);
  v1::Tensor& input = *message.add_inputs();
  if (tensor.residence() != nullptr) {
    SetResident(*tensor.residence(), *input.mutable_resident());
  } else {
    SetType(tensor.type(), input);
  }
  return absl::OkStatus();
}

void PlanState::SeedUnseededSteps() {
  for (v1::Step& step : *message.mutable_steps()) {
    const auto* field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
    auto* operation = v1::Step::GetReflection()->MutableMessage(&step, field);
    const auto* draws = operation->GetDescriptor()->FindFieldByName("draws");
    if (draws == nullptr) continue;
    v1::Parameter& seed =
        *static_cast<v1::Draws*>(operation->GetReflection()->MutableMessage(operation, draws))
             ->mutable_seed();
    if (seed.given_case() == v1::Parameter::GIVEN_NOT_SET)
      seed.set_integer(static_cast<int64_t>(std::stoull(RandomHex(8), nullptr, 16)));
  }
}

}  // namespace internal

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Stores an argument in a field, if it is of the field's type.
struct FieldSetter {
  internal::PlanState& plan;
  Message& message;
  const FieldDescriptor& field;

  absl::Status operator()(std::monostate /*unset*/) const { return absl::OkStatus(); }
  absl::Status operator()(bool value) const {
    return Set(FieldDescriptor::CPPTYPE_BOOL, &Reflection::SetBool, value);
  }
  absl::Status operator()(int64_t value) const {
    return Set(FieldDescriptor::CPPTYPE_INT64, &Reflection::SetInt64, value);
  }
  absl::Status operator()(double value) const {
    return Set(FieldDescriptor::CPPTYPE_DOUBLE, &Reflection::SetDouble, value);
  }
  absl::Status operator()(const std::string& value) const {
    RETURN_IF_ERROR(Expect(FieldDescriptor::CPPTYPE_STRING, /*list=*/false));
    // A message with a string that is not UTF-8 could not be parsed.
    message.GetReflection()->SetString(&message, &field, absl::CHexEscape(value));
    return absl::OkStatus();
  }
  absl::Status operator()(const std::vector<bool>& values) const {
    return Add(FieldDescriptor::CPPTYPE_BOOL, &Reflection::AddBool, values);
  }
  absl::Status operator()(const std::vector<int64_t>& values) const {
    return Add(FieldDescriptor::CPPTYPE_INT64, &Reflection::AddInt64, values);
  }
  absl::Status operator()(const std::vector<double>& values) const {
    return Add(FieldDescriptor::CPPTYPE_DOUBLE, &Reflection::AddDouble, values);
  }
  absl::Status operator()(const Operand& operand) const {
    RETURN_IF_ERROR(Expect(FieldDescriptor::CPPTYPE_MESSAGE, /*list=*/false));
    return Refer(operand, message.GetReflection()->MutableMessage(&message, &field));
  }
  absl::Status operator()(const std::vector<Operand>& operands) const {
    for (const Operand& operand : operands) {
      RETURN_IF_ERROR(Expect(FieldDescriptor::CPPTYPE_MESSAGE, /*list=*/true));
      RETURN_IF_ERROR(Refer(operand, message.GetReflection()->AddMessage(&message, &field)));
    }
    return absl::OkStatus();
  }

  template <class Setter, class T>
  absl::Status Set(FieldDescriptor::CppType type, Setter set, T value) const {
    RETURN_IF_ERROR(Expect(type, /*list=*/false));
    (message.GetReflection()->*set)(&message, &field, value);
    return absl::OkStatus();
  }

  template <class Adder, class T>
  absl::Status Add(FieldDescriptor::CppType type, Adder add, const std::vector<T>& values) const {
    if (!values.empty()) RETURN_IF_ERROR(Expect(type, /*list=*/true));
    for (const T value : values) (message.GetReflection()->*add)(&message, &field, value);
    return absl::OkStatus();
  }

  absl::Status Refer(const Operand& operand, Message* reference) const {
    return plan.Refer(operand, *static_cast<v1::Value*>(reference));
  }

  absl::Status Expect(FieldDescriptor::CppType type, bool list) const {
    const bool matches =
        field.cpp_type() == type && field.is_repeated() == list &&
        (field.message_type() == nullptr || field.message_type() == v1::Value::descriptor());
    return matches ? absl::OkStatus() : Invalid("the value is not of the field's type");
  }
};

// The field at the start of a dotted path.
absl::StatusOr<const FieldDescriptor*> FirstField(const Message& message, std::string_view path) {
  const std::string name(path.substr(0, path.find('.')));
  if (const auto* field = message.GetDescriptor()->FindFieldByName(name)) return field;
  return Invalid(message.GetDescriptor()->name(), " has no field ", Quote(name));
}

absl::Status SetArgument(internal::PlanState& plan, Message* message, const Argument& argument) {
  for (std::string_view path = argument.field;; path.remove_prefix(path.find('.') + 1)) {
    ASSIGN_OR_RETURN(const FieldDescriptor* field, FirstField(*message, path));
    if (path == field->name() && field->message_type() == v1::Parameter::descriptor()) {
      message = message->GetReflection()->MutableMessage(message, field);
      field = v1::Parameter::descriptor()->FindFieldByName(
          std::holds_alternative<double>(argument.value)    ? "number"
          : std::holds_alternative<int64_t>(argument.value) ? "integer"
                                                            : "per_row");
      path = field->name();
    }
    if (path == field->name())
      return std::visit(FieldSetter{plan, *message, *field}, argument.value);
    if (field->message_type() == nullptr || field->is_repeated())
      return Invalid("there is no such field");
    message = message->GetReflection()->MutableMessage(message, field);
  }
}

absl::Status SetOperation(internal::PlanState& plan, v1::Step& step, std::string_view operation,
                          const std::vector<Argument>& arguments) {
  ASSIGN_OR_RETURN(const FieldDescriptor* field, FirstField(step, operation));
  Message* message = v1::Step::GetReflection()->MutableMessage(&step, field);
  for (const Argument& argument : arguments) {
    RETURN_IF_ERROR(Within(SetArgument(plan, message, argument), operation, ": ", argument.field));
  }
  return absl::OkStatus();
}

}  // namespace

Plan::Plan() : state_(std::make_unique<internal::PlanState>()) {
  static std::atomic<uint64_t> plans = 0;
  state_->id = ++plans;
}

Plan::Plan(const Plan& other) : state_(std::make_unique<internal::PlanState>(*other.state_)) {}

Plan& Plan::operator=(const Plan& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

Plan::~Plan() = default;

Value Plan::AddStep(std::string_view operation, const std::vector<Argument>& arguments) {
  state_->first_error.Update(
      SetOperation(*state_, *state_->message.add_steps(), operation, arguments));
  return {state_->id, state_->message.steps_size() - 1};
}

}  // namespace riffle
