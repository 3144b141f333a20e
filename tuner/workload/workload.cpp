#include "workload/workload.hpp"

#include <algorithm>
#include <numeric>

#include "operations.hpp"

namespace autotune {

Problem Case::problem() const {
  Problem made = *form;
  for (size_t i = 0; i < sizes.size(); ++i) made.sizes[i].value = sizes[i];
  return made;
}

double Case::magnitude() const {
  const auto [flops, bytes, units] = work();
  const double stated = units.empty() ? flops + bytes : flops;
  return stated > 0 ? stated : std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<double>());
}

std::vector<Case> cases_of(const Operation& operation, const DescribedProblems& described) {
  std::vector<Case> cases;
  cases.reserve(described.problems.size());
  for (const Problem& problem : described.problems) {
    cases.push_back({.operation = &operation,
                     .form = std::make_shared<const Problem>(problem),
                     .sizes = numbers_in(problem.sizes),
                     .has_alternatives = described.has_alternatives});
  }
  return cases;
}

Operations unnamed_operations() {
  const auto sizes_of = [](const Operation& operation) {
    std::vector<std::string> names;
    for (const Field& field : operation.fields()) {
      if (field.kind == Field::Kind::Size) names.push_back(field.name);
    }
    return names;
  };
  Operations operations;
  std::ranges::copy_if(built_in_operations(), std::back_inserter(operations),
                       [&](const Operation* each) { return sizes_of(*each) == sizes_of(default_operation()); });
  return operations;
}

const Operation& operation_for(const Operations& operations, const FieldValues& given) {
  for (const auto& value : given) {
    const auto owner = std::ranges::find_if(operations, [&](const Operation* each) {
      return std::ranges::count(each->fields(), value.first, &Field::name) > 0;
    });
    if (owner != operations.begin() && owner != operations.end()) return **owner;
  }
  return *operations.front();
}

std::vector<Case> Workload::distinct() const {
  std::vector<Case> firsts;
  std::ranges::copy_if(cases, std::back_inserter(firsts), [](const Case& each) { return !each.is_repeat; });
  return firsts;
}

}  // namespace autotune
