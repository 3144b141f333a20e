#pragma once

#include <bitset>

#include "core/device.hpp"
#include "core/operation.hpp"
#include "manifest/expression/expression.hpp"
#include "manifest/read/node.hpp"

namespace autotune::manifest {

using expression::Datum;

struct Formula {
  expression::Expression expression;
  std::string text;
  Place place;
  std::vector<size_t> derived;  // The derived names to evaluate first, in order.
  bool uses_sizes = false;
  bool uses_parameters = false;
};

/// Text with formulas in braces. It starts and ends with a piece of text.
struct Pattern {
  std::vector<std::string> texts;
  std::vector<Formula> formulas;
  std::optional<Formula> generator;  // In place of a data file's name; see generator.hpp.
};

/// The names that formulas may use. They must be added in this order: GPU facts, sizes, parameters, derived values.
class Vocabulary {
 public:
  static constexpr size_t most_names = 256;

  Vocabulary();

  void add_size(const Node& name);
  void add_parameter(const Node& values);
  void add_derived(const Node& formula);

  /// Lets a parameter change the work or the data that a caller sees.
  void add_to_interface(const Node& name);

  /// Parses a number, or an expression in quotes.
  Formula formula(const Node& node) const;
  Pattern pattern(const Node& node) const;

  const std::vector<std::string>& sizes() const { return sizes_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }
  const std::vector<Parameter>& interface() const { return interface_; }
  const std::string& name(size_t index) const { return names_[index].text; }

  /// Every combination of the interface parameters' values. Without any, that is one empty combination.
  std::vector<Settings> interface_values() const;

  /// Refuses a formula that reads a parameter outside the interface. `what` names the formula in the message.
  void keep_to_interface(const Formula& formula, const std::string& what) const;

  /// The parameters, and the derived values that do not depend on the sizes.
  std::vector<size_t> macros() const;

  /// The identifiers among a name's values, if it is a parameter.
  std::vector<std::string> identifiers_of(size_t index) const;

 private:
  friend class Scope;

  void add_name(const std::string& name, const Place& place, std::vector<Datum> domain = {});
  size_t first_derived() const { return names_.size() - derived_.size(); }
  size_t first_parameter() const { return first_derived() - parameters_.size(); }

  std::vector<expression::Name> names_;
  std::vector<std::string> sizes_;
  std::vector<Parameter> parameters_;
  std::vector<Parameter> interface_;
  std::vector<Formula> derived_;
};

/// Holds a value for every name. Derived values are evaluated lazily, so that a constraint can guard them. Errors name
/// the formula's place and the values that it read. The vocabulary must outlive the scope.
class Scope {
 public:
  Scope(const Vocabulary& vocabulary, const DeviceFacts& device, const Settings& sizes);

  /// The config's values must be among the parameters' own.
  Scope with(const Config& config) const;

  Datum value(const Formula& formula);
  const Datum& value_of(size_t name);
  int64_t integer(const Formula& formula);
  double real(const Formula& formula);
  std::string text(const Pattern& pattern);

  [[noreturn]] void refuse(const Formula& formula, const std::string& cause) const;

  struct Cost {
    size_t steps = 0;
    size_t most_steps = 0;
    const Formula* costliest = nullptr;
  };
  const Cost& cost() const { return cost_; }

 private:
  const Vocabulary* vocabulary_;
  std::vector<Datum> values_;
  std::bitset<Vocabulary::most_names> is_derived_;
  Cost cost_;
};

Value to_value(const Datum& datum);

bool is_identifier(std::string_view text);

/// Escapes the braces, so that a Pattern gives the text as it is.
std::string without_formulas(const std::string& text);

}  // namespace autotune::manifest
