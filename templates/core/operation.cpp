#include "core/operation.hpp"

#include <algorithm>

namespace autotune {

Objection Template::why_refused(const Config& config) const {
  if (const Objection objection = why_unfit()) return objection;
  if (config.size() != parameters().size()) return "the template's parameters have changed";
  for (const Parameter& parameter : parameters()) {
    const Value* value = find_value(config, parameter.name);
    if (value == nullptr) return "the template's parameters have changed";
    if (std::ranges::find(parameter.values, *value) == parameter.values.end()) {
      return "a value is not among its parameter's";
    }
  }
  return why_invalid(config);
}

const Template* find_template(const Templates& templates, std::string_view name) {
  for (const auto& candidate : templates) {
    if (candidate->name() == name) return candidate.get();
  }
  return nullptr;
}

}  // namespace autotune
