#include <fmt/core.h>

#include <cmath>

#include "manifest/read/t1/parts.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr double most_budget = 3e7;  // Trials, or seconds: about a year.

template <class Limit>
void tighten(std::optional<Limit>& limit, Limit value) {
  limit = std::min(limit.value_or(value), value);
}

/// Tuning ends at the first of the limits.
void read_budget(const Node& budget, RunSettings& run, T1Findings& findings) {
  findings.read_only(budget, {"Type", "BudgetValue"});
  constexpr std::array<std::string_view, 3> types{"TuningDuration", "ConfigurationCount", "ConfigurationFraction"};
  const size_t type = budget.at("Type").choice(types);
  const double value = std::min(budget.at("BudgetValue").number(), most_budget);
  if (value <= 0) budget.at("BudgetValue").place.refuse("BudgetValue must be above 0");
  if (type == 0) tighten(run.budget, Seconds(value));
  if (type == 1) tighten(run.trials, static_cast<int64_t>(std::ceil(value)));
  if (type == 2) tighten(run.trial_share, std::min(value, 1.0));
}

/// The names are those of KTT and Kernel Tuner.
void read_search(const Node& search, RunSettings& run, T1Findings& findings) {
  findings.read_only(search, {"Name"});
  const Node& name = search.at("Name");
  const std::string word = lower_case(name.text());
  run.strategy = word == "deterministic" || word == "brute_force" || word == "exhaustive" ? "exhaustive"
                 : word == "random" || word == "random_sample"                            ? "random"
                                                                                          : "model";
  if (run.strategy == "model" && word != "model")
    findings.remark(name, fmt::format("the model strategy searches in place of '{}'", name.text()));
}

}  // namespace

RunSettings read_t1_run(const Node& t1, T1Findings& findings) {
  RunSettings run;
  if (const Node* search = given(t1, "Search")) findings.attempt([&] { read_search(*search, run, findings); });
  for (const Node& budget : t1.list_at("Budget")) {
    if (budget.kind == Node::Kind::Table || !budget.scalar.empty())
      findings.attempt([&] { read_budget(budget, run, findings); });
  }
  return run;
}

}  // namespace autotune::manifest
