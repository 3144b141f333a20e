#include "cli/arguments/filter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/problems.hpp"
#include "operations.hpp"
#include "select/keys.hpp"
#include "ship/freshness.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"
#include "text/format.hpp"
#include "workload/workload_file.hpp"

namespace autotune {
namespace {

std::vector<std::string> read_choices(const Flags& flags, const Field& field) {
  std::vector<std::string> values;
  for (const std::string& word : split(flags.text(field.flag()), ", ")) {
    const std::string type = standard_type_name(word);
    const size_t index =
        index_of_name(field.name, std::ranges::count(field.choices, type) > 0 ? type : word, field.choices);
    values.emplace_back(field.choices[index]);
  }
  if (values.empty()) refuse_input(fmt::format("--{} needs a value", field.flag()));
  return values;
}

/// Returns null if several kernels are named, or the named one is not loaded.
const Operation* sole_operation(const Kernels& kernels) {
  if (kernels.names.empty()) return &default_operation();
  return kernels.names.size() == 1 ? kernels.find(kernels.names[0]) : nullptr;
}

SizeRange read_size_filter(const std::string& shape, const Kernels& kernels) {
  const auto in_lower_case = [](const Settings& sizes) { return parse_settings(lower_case(to_text(sizes))); };
  if (kernels.manifests.size() != 1 && shape.find('=') != std::string::npos) {
    const Settings sizes = parse_settings(fmt::format("{}", fmt::join(split(shape, ",; "), " ")));
    return {sizes, sizes};
  }
  const Operation* operation = kernels.manifests.size() == 1 ? kernels.manifests[0].get() : sole_operation(kernels);
  const auto [low, high] = (operation != nullptr ? *operation : default_operation()).read_shape(shape);
  return {in_lower_case(low), in_lower_case(high)};
}

}  // namespace

bool Filter::Variant::applies_to(const Settings& variant) const {
  if (!field.applies_with) return true;
  const Value* value = find_value(variant, field.applies_with->name);
  return value != nullptr && std::ranges::count(split(to_text(field.applies_with->value), ","), to_text(*value)) > 0;
}

bool Filter::keeps_variant(const Problem& problem) const {
  return std::ranges::all_of(variants, [&](const Variant& wanted) {
    // If the field does not apply to the problem, keep it only when the filter also names the field's condition.
    const std::optional<Setting>& condition = wanted.field.applies_with;
    if (!wanted.applies_to(problem.variant))
      return std::ranges::any_of(variants, [&](const Variant& other) { return other.field.name == condition->name; });
    const Value* value = find_value(problem.variant, wanted.field.name);
    const std::vector<std::string> parts = split(value != nullptr ? to_text(*value) : wanted.field.if_absent, "+");
    return std::ranges::find_first_of(wanted.values, parts) != wanted.values.end();
  });
}

bool Filter::keeps(const Winners& stored, const db::Key& key, const db::Winner* winner) const {
  const auto names_gpu = [&](const std::string& part) {
    return lower_case(label_of(key.gpu)).find(part) != std::string::npos;
  };
  if (!gpus.empty() && std::ranges::none_of(gpus, names_gpu)) return false;
  if (!kernels.names.empty() && std::ranges::count(kernels.names, key.operation) == 0) return false;
  const Settings own_sizes = parse_settings(lower_case(key.sizes));
  Settings named;
  for (const Setting& size : sizes.low) {
    if (const Value* value = find_value(own_sizes, size.name)) named.push_back({size.name, *value});
  }
  const Problem problem = problem_of(key);
  if (!sizes.contains(named) || !keeps_variant(problem)) return false;
  if (!problems.empty() && !problems.contains({key.variant, key.sizes})) return false;
  if (winner == nullptr) return templates.empty() && !only_stale;
  if (!templates.empty() && std::ranges::count(templates, winner->finalist.candidate.template_name) == 0) return false;
  return !only_stale ||
         freshness_of(kernels.operation_for(problem), *winner, stored.verifications()) > db::Freshness::Current;
}

void Filter::require_known_templates(const Winners& winners) const {
  std::set<std::string> known;
  for (const Operation* operation : built_in_operations())
    std::ranges::copy(operation->template_names(), std::inserter(known, known.end()));
  for (const StoredWinner& stored : winners.all()) known.insert(stored.winner.finalist.candidate.template_name);
  for (const std::string& name : templates) {
    if (!known.contains(name)) refuse_input(unknown_name("template", name, std::vector(known.begin(), known.end())));
  }
}

void add_variant_filters(OptionList& options) {
  for (const Field& field : flag_fields()) {
    if (field.choices.empty()) continue;
    options.one(field.flag().c_str(), fmt::format("{},...", field.value_name).c_str(),
                fmt::format("only these of {}{}", fmt::join(field.choices, ", "),
                            field.applies_with ? "; for " + to_text(field.applies_with->value) : ""));
  }
}

std::vector<Filter::Variant> read_variant_filters(const Flags& flags) {
  std::vector<Filter::Variant> variants;
  for (const Field& field : flag_fields()) {
    flags.allow_only_one_of({"workload", field.flag()});
    if (flags.has(field.flag())) variants.push_back({field, read_choices(flags, field)});
  }
  return variants;
}

void add_problem_filters(OptionList& options) {
  options.one("workload", "FILE", "only the problems of a CSV file");
  add_variant_filters(options);
}

void add_row_filters(OptionList& options) {
  options.many("gpu", "NAME", "only the GPUs with this in their names");
  options.many("kernel", "FILE", "only these kernels, by their manifests or names; built in: " + built_in_names());
  add_problem_filters(options);
  options.one("shape", "MxNxK", "only this shape; M may be a range; or NAME=SIZE,...");
  options.many("template", "NAME", "only the problems that these templates won");
  options.flag("stale", "only the problems whose winners are stale or invalid under today's templates");
}

Filter read_filter(const Flags& flags, const DatabaseList& databases, BareNames bare_names) {
  Filter filter{.kernels = read_kernels(flags, databases, bare_names), .only_stale = flags.has("stale")};
  for (const std::string& part : flags.all("gpu")) filter.gpus.push_back(lower_case(part));
  filter.variants = read_variant_filters(flags);
  flags.allow_only_one_of({"workload", "shape"});
  if (flags.has("shape")) filter.sizes = read_size_filter(lower_case(flags.text("shape")), filter.kernels);
  for (const std::string& names : flags.all("template"))
    std::ranges::copy(split(lower_case(names), ", "), std::back_inserter(filter.templates));
  if (!flags.has("workload")) return filter;

  if (filter.kernels.names.size() > 1) refuse_input("--workload goes with at most one --kernel");
  Workload& workload = filter.workload;
  workload.operation = sole_operation(filter.kernels);
  if (workload.operation == nullptr) refuse_input("with --workload, --kernel must name the manifest");
  const Operations operations = filter.kernels.names.empty() ? unnamed_operations() : Operations{workload.operation};
  workload.cases = read_workload(flags.path("workload"), operations, {}, note);
  workload.path = *workload.cases.at(0).file;
  workload.operation = workload.cases[0].operation;
  for (const Case& each : workload.cases) {
    const Problem problem = each.problem();
    filter.problems.emplace(to_text(problem.variant), to_text(problem.sizes));
  }
  return filter;
}

}  // namespace autotune
