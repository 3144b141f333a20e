#include "manifest/formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "manifest/letters.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr size_t most_values = 4096;
constexpr size_t most_interface_values = 256;  // A pack holds a default config for each.

constexpr std::array<std::pair<const char*, int64_t DeviceFacts::*>, 6> named_facts{{
    {"sm_count", &DeviceFacts::sm_count},
    {"architecture", &DeviceFacts::architecture},
    {"threads_per_sm", &DeviceFacts::threads_per_sm},
    {"shared_bytes_per_sm", &DeviceFacts::shared_bytes_per_sm},
    {"shared_bytes_per_block", &DeviceFacts::shared_bytes_per_block},
    {"l2_bytes", &DeviceFacts::l2_bytes},
}};

/// Adds the place to any failure that `work` throws.
template <class Work>
auto at_place(const Place& place, Work work) {
  try {
    return work();
  } catch (const Failure& failure) {
    place.refuse(failure.what());
  }
}

Datum constant_of(const Node& node) {
  if (node.kind == Node::Kind::List || node.kind == Node::Kind::Table)
    node.place.refuse(fmt::format("the values of {} must be numbers, booleans or identifiers", node.key));
  return at_place(node.place, [&] { return expression::Expression(node.scalar, {}).evaluate({}); });
}

std::vector<Datum> values_in(const Node& node) {
  std::vector<Datum> values;
  if (node.kind != Node::Kind::List) {
    const Datum all = constant_of(node);
    const auto* list = std::get_if<expression::List>(&all);
    values = list != nullptr ? **list : std::vector{all};
  }
  for (const Node& item : node.items) {
    values.push_back(item.kind == Node::Kind::Text ? Datum(std::make_shared<const std::string>(item.scalar))
                                                   : constant_of(item));
  }
  for (Datum& value : values) {
    const Value plain = to_value(value);
    if (const auto* number = std::get_if<int64_t>(&plain)) {
      value = *number;
    } else if (const std::string text = to_text(plain);
               text.empty() || text.find_first_of(" \t\n=,[") != std::string::npos) {
      node.place.refuse(
          fmt::format("{} has the value '{}'; a value is one word, without spaces, commas or =", node.key, text));
    }
  }
  return values;
}

}  // namespace

Value to_value(const Datum& datum) {
  if (const auto* number = std::get_if<int64_t>(&datum)) return *number;
  const auto* text = std::get_if<expression::Text>(&datum);
  return parse_value(text != nullptr ? **text : expression::to_text(datum));
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_letter);
}

Vocabulary::Vocabulary() {
  for (const auto& [name, member] : named_facts) names_.push_back({name});
}

void Vocabulary::add_name(const std::string& name, const Place& place, std::vector<Datum> domain) {
  if (!is_identifier(name)) place.refuse(fmt::format("'{}' is no name; use letters, digits and _", name));
  if (std::ranges::count(names_, name, &expression::Name::text) > 0)
    place.refuse(fmt::format("'{}' is already the name of a size, a parameter or a fact of the GPU", name));
  if (names_.size() == most_names) place.refuse(fmt::format("there are more than {} names", most_names));
  names_.push_back({name, std::move(domain)});
}

void Vocabulary::add_size(const Node& name) {
  add_name(name.text(), name.place);
  const std::string column = lower_case(name.text());
  if (column == "label" || column == "calls" || column[0] == '_' || std::ranges::count(sizes_, column, lower_case) > 0)
    name.place.refuse(
        fmt::format("a workload file could not have a column for '{}'; give it another name", name.text()));
  sizes_.push_back(name.text());
}

void Vocabulary::add_parameter(const Node& values) {
  Parameter parameter{values.key, {}};
  std::vector<Datum> domain;
  std::set<Value> seen;
  for (const Datum& value : values_in(values)) {
    if (!seen.insert(to_value(value)).second) continue;
    parameter.values.push_back(to_value(value));
    domain.push_back(value);
  }
  if (domain.empty() || domain.size() > most_values)
    values.place.refuse(fmt::format("{} has {} values; it must have 1 to {}", values.key, domain.size(), most_values));
  add_name(values.key, values.place, std::move(domain));
  parameters_.push_back(std::move(parameter));
}

void Vocabulary::add_derived(const Node& formula) {
  Formula made = this->formula(formula);
  add_name(formula.key, formula.place);
  derived_.push_back(std::move(made));
}

void Vocabulary::add_to_interface(const Node& name) {
  std::vector<std::string> names;
  std::ranges::transform(parameters_, std::back_inserter(names), &Parameter::name);
  const auto found = std::ranges::find(parameters_, name.text(), &Parameter::name);
  if (found == parameters_.end()) name.place.refuse(unknown_name("parameter", name.text(), names));
  if (std::ranges::count(interface_, name.text(), &Parameter::name) > 0) return;
  if (interface_values().size() * found->values.size() > most_interface_values) {
    name.place.refuse(
        fmt::format("the interface parameters have more than {} combinations of values", most_interface_values));
  }
  interface_.push_back(*found);
}

std::vector<Settings> Vocabulary::interface_values() const {
  std::vector<Settings> all(1);
  for (const auto& [name, values] : interface_) {
    for (const Settings& start : std::exchange(all, {})) {
      for (const Value& value : values) all.emplace_back(start).push_back({name, value});
    }
  }
  return all;
}

void Vocabulary::keep_to_interface(const Formula& formula, const std::string& what) const {
  std::vector<size_t> used = formula.expression.uses();
  for (const size_t name : formula.derived)
    std::ranges::copy(derived_[name - first_derived()].expression.uses(), std::back_inserter(used));
  for (const size_t index : used) {
    const bool is_parameter = index >= first_parameter() && index < first_derived();
    if (!is_parameter || std::ranges::count(interface_, name(index), &Parameter::name) > 0) continue;
    formula.place.refuse(
        fmt::format("{0} depends on a parameter, but must be the same for every config; max({1}) is its largest "
                    "value, and interface = [\"{1}\"] lets it change what a caller sees",
                    what, name(index)));
  }
}

Formula Vocabulary::formula(const Node& node) const {
  if (node.kind == Node::Kind::List || node.kind == Node::Kind::Table)
    node.place.refuse(fmt::format("{} must be a number, or an expression in quotes", node.key));
  Formula made{at_place(node.place, [&] { return expression::Expression(node.scalar, names_); }), node.scalar,
               node.place};
  std::set<size_t> needed;
  for (const size_t name : made.expression.uses()) {
    if (name < first_derived()) {
      made.uses_parameters |= name >= first_parameter();
      made.uses_sizes |= name >= named_facts.size() && name < first_parameter();
      continue;
    }
    const Formula& its = derived_[name - first_derived()];
    made.uses_parameters |= its.uses_parameters;
    made.uses_sizes |= its.uses_sizes;
    needed.insert(its.derived.begin(), its.derived.end());
    needed.insert(name);
  }
  made.derived = {needed.begin(), needed.end()};
  return made;
}

Pattern Vocabulary::pattern(const Node& node) const {
  Pattern made{{""}};
  for (std::string_view rest = node.text(); !rest.empty();) {
    if (rest[0] != '{' || rest.starts_with("{{")) {
      made.texts.back() += rest[0];
      rest.remove_prefix(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
      continue;
    }
    const size_t end = rest.find('}');
    if (end == std::string_view::npos) node.place.refuse("a { is not closed; write {{ for a brace");
    made.formulas.push_back(formula({Node::Kind::Text, node.key, node.place, std::string(rest.substr(1, end - 1))}));
    made.texts.emplace_back();
    rest.remove_prefix(end + 1);
  }
  return made;
}

std::vector<size_t> Vocabulary::macros() const {
  std::vector<size_t> all;
  for (size_t name = first_parameter(); name < names_.size(); ++name) {
    if (name < first_derived() || !derived_[name - first_derived()].uses_sizes) all.push_back(name);
  }
  return all;
}

std::vector<std::string> Vocabulary::identifiers_of(size_t index) const {
  std::vector<std::string> words;
  for (const Datum& value : names_[index].domain) {
    if (const std::string word = to_text(to_value(value)); is_identifier(word)) words.push_back(word);
  }
  return words;
}

Scope::Scope(const Vocabulary& vocabulary, const DeviceFacts& device, const Settings& sizes)
    : vocabulary_(&vocabulary) {
  for (const auto& [name, member] : named_facts) values_.emplace_back(device.*member);
  for (const std::string& name : vocabulary.sizes_) values_.emplace_back(autotune::integer(sizes, name));
  values_.resize(vocabulary.names_.size());
}

Scope Scope::with(const Config& config) const {
  Scope scope = *this;
  scope.is_derived_.reset();
  scope.cost_ = {};
  const size_t first = vocabulary_->first_parameter();
  for (size_t i = 0; i < config.size(); ++i) {
    const auto& [name, values] = vocabulary_->parameters_[i];
    const Value& value = config[i].name == name ? config[i].value : *find_value(config, name);
    if (const auto* number = std::get_if<int64_t>(&value)) {
      scope.values_[first + i].emplace<int64_t>(*number);
    } else {
      const auto place = static_cast<size_t>(std::ranges::find(values, value) - values.begin());
      scope.values_[first + i] = vocabulary_->names_[first + i].domain.at(place);
    }
  }
  return scope;
}

Datum Scope::value(const Formula& formula) {
  for (const size_t name : formula.derived) value_of(name);
  try {
    size_t steps = 1 + formula.text.size() / 4;  // Outside loops, an operand or operator takes about four letters.
    Datum result = formula.expression.evaluate(values_, &steps);
    cost_.steps += steps;
    if (steps > cost_.most_steps) cost_ = {cost_.steps, steps, &formula};
    return result;
  } catch (const Failure& failure) {
    refuse(formula, failure.what());
  }
}

const Datum& Scope::value_of(size_t name) {
  if (const size_t first = vocabulary_->first_derived(); name >= first && !is_derived_[name]) {
    values_[name] = value(vocabulary_->derived_[name - first]);
    is_derived_[name] = true;
  }
  return values_[name];
}

int64_t Scope::integer(const Formula& formula) {
  const Datum result = value(formula);
  if (const auto* number = std::get_if<int64_t>(&result)) return *number;
  const auto* real = std::get_if<double>(&result);
  if (real != nullptr && std::trunc(*real) == *real && std::abs(*real) < 0x1p63) return static_cast<int64_t>(*real);
  refuse(formula, fmt::format("a whole number is needed, not {}{}", expression::to_text(result),
                              real != nullptr ? "; divide with // or ceil_div" : ""));
}

double Scope::real(const Formula& formula) {
  const Datum result = value(formula);
  if (const auto* number = std::get_if<int64_t>(&result)) return static_cast<double>(*number);
  if (const auto* real = std::get_if<double>(&result)) return *real;
  refuse(formula, "a number is needed, not " + expression::to_text(result));
}

std::string Scope::text(const Pattern& pattern) {
  std::string all = pattern.texts[0];
  for (size_t i = 0; i < pattern.formulas.size(); ++i)
    all += to_text(to_value(value(pattern.formulas[i]))) + pattern.texts[i + 1];
  return all;
}

void Scope::refuse(const Formula& formula, const std::string& cause) const {
  std::string values;
  for (const size_t name : formula.expression.uses()) {
    values += fmt::format("{} {}={}", values.empty() ? " with" : "", vocabulary_->name(name),
                          expression::to_text(values_[name]));
  }
  formula.place.refuse(fmt::format("{}, in `{}`{}", cause, formula.text, values));
}

std::string without_formulas(const std::string& text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return escaped;
}

}  // namespace autotune::manifest
