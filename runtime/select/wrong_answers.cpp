#include "select/wrong_answers.hpp"

#include <algorithm>

#include "select/keys.hpp"
#include "select/verified.hpp"

namespace autotune {
namespace {

/// Configs that differ only in what a call fits to its shape count as one.
std::string name_of_config(const Template& source, const Config& config) {
  return std::string(source.name()) + " " + to_text(source.portfolio_form(config));
}

}  // namespace

db::Verification make_wrong_answer(const Problem& problem, const DeviceFacts& device, const Template& source,
                                   const Config& config, const std::string& message) {
  const Plan plan = source.plan(config);
  db::Verification row =
      make_verification(to_key(problem, device), source, plan, name_of_config(source, config), "wrong_answer", message);
  row.code_hash = plan.main_kernel_id();  // Unlike the plan's hash, it is the same at other shapes.
  return row;
}

const db::Verification* wrong_answer_of(const Template& source, const Config& config,
                                        std::span<const db::Verification> stored) {
  if (std::ranges::all_of(stored, &db::Verification::has_passed)) return nullptr;
  const std::string name = name_of_config(source, config);
  const auto found = std::ranges::find_if(stored, [&](const db::Verification& each) {
    return each.config == name && each.code_hash == source.plan(config).main_kernel_id();
  });
  return found != stored.end() ? &*found : nullptr;
}

}  // namespace autotune
