#include "grouped/operation.hpp"

#include "gemm/operation.hpp"

namespace autotune::grouped {
namespace {

class GroupedOperation final : public gemm::ProductOperation {
 public:
  std::string_view name() const override { return gemm::grouped_name; }
  std::vector<std::string> template_names() const override { return {"hopper", "mma", "direct"}; }
  std::vector<Settings> kinds_serving(const Problem& /*problem*/) const override { return {}; }
};

}  // namespace

const Operation& operation() {
  static const GroupedOperation instance;
  return instance;
}

}  // namespace autotune::grouped
