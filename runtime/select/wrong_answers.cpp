#include "select/wrong_answers.hpp"

#include <algorithm>

#include "select/keys.hpp"

namespace autotune {
namespace {

/// Configs that differ only in what a call fits to its shape count as one.
std::string name_of_config(const Template& source, const Config& config) {
  return std::string(source.name()) + " " + to_text(source.portfolio_form(config));
}

std::string main_kernel_id(const Plan& plan) { return plan.launches[plan.main_launch].kernel.id(); }

}  // namespace

db::Verification make_wrong_answer(const Problem& problem, const DeviceFacts& device, const Template& source,
                                   const Config& config, const std::string& message) {
  const Plan plan = source.plan(config);
  const db::Key key = to_key(problem, device);
  return {.gpu = key.gpu,
          .operation = key.operation,
          .config = name_of_config(source, config),
          .sizes = key.sizes,
          .low = key.sizes,
          .high = key.sizes,
          .plan_hash = source.stamp(plan),
          .code_hash = main_kernel_id(plan),
          .status = "wrong_answer",
          .message = message};
}

const db::Verification* wrong_answer_of(const Template& source, const Config& config,
                                        std::span<const db::Verification> stored) {
  if (std::ranges::all_of(stored, &db::Verification::has_passed)) return nullptr;
  const std::string name = name_of_config(source, config);
  const auto found = std::ranges::find_if(stored, [&](const db::Verification& each) {
    return each.config == name && each.code_hash == main_kernel_id(source.plan(config));
  });
  return found != stored.end() ? &*found : nullptr;
}

}  // namespace autotune
