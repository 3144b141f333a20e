#include "operations.hpp"

#include <algorithm>

#include "gemm/problem/gemm.hpp"
#include "grouped/operation.hpp"

namespace autotune {
namespace {

std::vector<const Operation*>& registry() {
  // Never destroyed, since a program's threads may still make calls while it exits.
  static auto* const all = new std::vector<const Operation*>{
      &gemm::operation(),
      &grouped::operation(),
  };
  return *all;
}

class UnknownOperation final : public Operation {
 public:
  std::string_view name() const override { return {}; }
  Work work(const Problem& /*problem*/) const override { return {}; }
  Templates templates(const Problem& /*problem*/, const DeviceFacts& /*device*/) const override { return {}; }
  TestCase test_case(const Problem& /*problem*/, const DeviceFacts& /*device*/) const override { return {}; }
};

}  // namespace

std::span<const Operation* const> built_in_operations() { return registry(); }

void register_operation(const Operation& operation) { registry().push_back(&operation); }

const Operation* find_operation(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Operation::name);
  return found != registry().end() ? *found : nullptr;
}

const Operation& default_operation() { return *registry().front(); }

const Operation& unknown_operation() {
  static const UnknownOperation instance;
  return instance;
}

}  // namespace autotune
