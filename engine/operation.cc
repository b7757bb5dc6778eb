#include "engine/operation.h"

#include <map>

namespace riffle::engine {
namespace {

std::map<std::type_index, Operation>& Operations() {
  static auto* const operations = new std::map<std::type_index, Operation>;
  return *operations;
}

}  // namespace

bool RegisterOperation(std::type_index message, Operation operation) {
  return Operations().emplace(message, std::move(operation)).second;
}

const Operation* FindOperation(std::type_index message) {
  const auto found = Operations().find(message);
  return found == Operations().end() ? nullptr : &found->second;
}

}  // namespace riffle::engine
