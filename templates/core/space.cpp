#include "core/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {
namespace {

template <class T>
bool contains(const std::vector<T>& values, const T& value) {
  return std::ranges::find(values, value) != values.end();
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!contains(names, name)) names.push_back(name);
}

bool is_kept(const Template& source, const Narrowing& narrowing) {
  return narrowing.templates.empty() || contains(narrowing.templates, std::string(source.name()));
}

/// Returns why nothing is left, or else nothing.
std::string narrow(std::vector<Parameter>& parameters, const Narrowing& narrowing) {
  for (const Parameter& wanted : narrowing.parameters) {
    const auto parameter = std::ranges::find(parameters, wanted.name, &Parameter::name);
    if (parameter == parameters.end()) return "it has no parameter " + wanted.name;
    std::erase_if(parameter->values, [&](const Value& value) { return !contains(wanted.values, value); });
    if (parameter->values.empty()) return "it has no such value of " + wanted.name;
  }
  return {};
}

}  // namespace

void check_narrowing(const Templates& templates, const Narrowing& narrowing) {
  std::vector<std::string> template_names;
  std::vector<std::string> parameter_names;
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& source : templates) {
    template_names.emplace_back(source->name());
    if (!is_kept(*source, narrowing)) continue;
    for (const Parameter& parameter : source->parameters()) {
      add_once(parameter_names, parameter.name);
      for (const Value& value : parameter.values) add_once(values[parameter.name], to_text(value));
    }
  }

  const auto require = [](std::string_view kind, const std::string& name, const std::vector<std::string>& choices) {
    if (!contains(choices, name)) throw Failure(Cause::BadInput, unknown_name(kind, name, choices));
  };
  for (const std::string& name : narrowing.templates) require("template", name, template_names);
  for (const Parameter& parameter : narrowing.parameters) {
    require("parameter", parameter.name, parameter_names);
    for (const Value& value : parameter.values) require(parameter.name, to_text(value), values[parameter.name]);
  }
}

Space::Space(const Templates& templates, const Narrowing& narrowing) {
  check_narrowing(templates, narrowing);
  std::string objections;
  for (const auto& source : templates) {
    if (!is_kept(*source, narrowing)) continue;
    std::vector<Parameter> parameters = source->parameters();
    std::string objection(source->why_unfit().value_or(""));
    if (objection.empty()) objection = narrow(parameters, narrowing);
    if (objection.empty()) {
      parts_.push_back({source.get(), std::move(parameters)});
      objection = add_valid_points(parts_.size() - 1);
    }
    objections += fmt::format("\n  {}: {}", source->name(), objection);
  }
  if (valid_.empty()) throw Failure(Cause::BadInput, "no config is valid for this problem and GPU" + objections);
}

/// Returns the objection that removed the most.
std::string Space::add_valid_points(size_t part) {
  const auto& [source, parameters] = parts_[part];
  std::map<std::string_view, int64_t> objections;
  Config current = config({part, 0});
  std::vector<size_t> digits(parameters.size());
  for (uint64_t index = 0;; ++index) {
    if (const Objection objection = source->why_invalid(current)) {
      ++objections[*objection];
    } else {
      valid_.push_back({part, index});
    }
    size_t place = 0;
    for (; place < digits.size(); ++place) {
      digits[place] = (digits[place] + 1) % parameters[place].values.size();
      current[place].value = parameters[place].values[digits[place]];
      if (digits[place] != 0) break;
    }
    if (place == digits.size()) break;
  }
  const auto commonest = std::ranges::max_element(objections, {}, [](const auto& entry) { return entry.second; });
  return commonest == objections.end() ? "" : std::string(commonest->first);
}

Config Space::config(Point point) const {
  Config config;
  config.reserve(parts_[point.part].parameters.size());
  for (const Parameter& parameter : parts_[point.part].parameters) {
    config.push_back({parameter.name, parameter.values[point.index % parameter.values.size()]});
    point.index /= parameter.values.size();
  }
  return config;
}

std::optional<Seconds> Space::estimate(Point point) const { return template_of(point).estimate(config(point)); }

std::vector<Point> Space::neighbours(Point point) const {
  std::vector<Point> found;
  uint64_t weight = 1;
  for (const Parameter& parameter : parts_[point.part].parameters) {
    const uint64_t without = point.index - point.index / weight % parameter.values.size() * weight;
    for (uint64_t digit = 0; digit < parameter.values.size(); ++digit) {
      const Point other{point.part, without + digit * weight};
      if (other != point && is_valid(other)) found.push_back(other);
    }
    weight *= parameter.values.size();
  }
  return found;
}

bool Space::is_valid(Point point) const { return std::binary_search(valid_.begin(), valid_.end(), point); }

}  // namespace autotune
