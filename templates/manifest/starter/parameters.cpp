#include <fmt/format.h>

#include <algorithm>

#include "manifest/source/template_arguments.hpp"
#include "manifest/starter/draft.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

/// The axis of the block that a name such as block_size_y or BLOCK_DIM seems to give.
std::optional<size_t> block_axis_of(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase(plain, '_');
  const size_t axis = plain.empty() ? std::string::npos : std::string_view("xyz").find(plain.back());
  if (axis != std::string::npos) plain.pop_back();
  constexpr std::string_view names =
      " block blocksize blockdim blockthreads threads numthreads nthreads threadsperblock threadblocksize "
      "workgroupsize ";
  return is_among(plain, names) ? std::optional(axis == std::string::npos ? 0 : axis) : std::nullopt;
}

void add_value(std::vector<int64_t>& values, int64_t value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

class ParameterFinder {
 public:
  explicit ParameterFinder(Draft& draft) : draft_(draft), scan_(draft.scan) {
    std::set<size_t> conditions;
    for (const Token& token : draft.code) {
      used_.insert(token.text);
      conditions.insert(token.condition);
    }
    for (const size_t condition : conditions)
      tested_.insert(scan_.conditions[condition].begin(), scan_.conditions[condition].end());
    find_launch_block();
  }

  void find(std::span<const std::string> undefined) {
    draft_.entry = draft_.kernel.name;
    read_template();
    for (const Definition& definition : scan_.definitions) read_definition(definition);
    for (const std::vector<Token>& test : scan_.tests) read_test(test);
    for (const std::string& name : undefined) add_undefined(name);
    choose_block();
  }

 private:
  void find_launch_block() {
    for (Tokens rest = scan_.tokens; rest.size() > 3;) {
      const bool is_kernel = rest[0] == draft_.kernel.token.text;
      rest = rest.subspan(1);
      if (!is_kernel) continue;
      if (rest[0] == "<" && rest[1] != "<") take_bracketed(rest);
      if (rest.size() < 3 || rest[0] != "<" || rest[1] != "<") continue;
      const auto end = std::ranges::search_n(rest, 3, ">", {}, &Token::text).begin();
      const std::vector<Tokens> launch = split_list({std::min(rest.begin() + 3, end), end}, ",");
      if (launch.size() > 1 && launch[1].size() == 1) launch_block_ = launch[1][0].text;
    }
    // The launch may name a variable, as after `dim3 block(THREADS);`.
    for (Tokens rest = scan_.tokens; rest.size() > 4; rest = rest.subspan(1)) {
      if (rest[0] != "dim3" || rest[1] != launch_block_ || rest[2] != "(" || rest[4] != ")") continue;
      if (rest[3].is_word()) launch_block_ = rest[3].text;
      break;
    }
  }

  bool has(std::string_view name) const {
    return std::ranges::count(draft_.parameters, name, &Draft::Parameter::name) > 0;
  }

  /// Whether the name is already a parameter, or is fixed by an option.
  bool is_settled(std::string_view name) const { return has(name) || scan_.given_macros.contains(name); }

  /// A parameter is a macro, so it must not have a name that the source uses for anything else.
  std::string unused_name(std::string name) const {
    const auto defines_it = [&](const Definition& each) { return each.name == name || has_token(each.value, name); };
    while (is_settled(name) || has_token(scan_.tokens, name) || std::ranges::any_of(scan_.definitions, defines_it))
      name += "_";
    return name;
  }

  /// Adds what the source's conditions compare the name with, or else values near the first.
  std::vector<int64_t> values_around(std::string_view name, std::vector<int64_t> values) const {
    const int64_t first = values[0];
    for (const std::vector<Token>& test : scan_.tests) {
      for (size_t i = 0; i + 3 < test.size(); ++i) {
        if (test[i] != name || test[i + 2] != "=") continue;
        if (const auto value = draft_.types.integer(Tokens(test).subspan(i + 3, 1))) add_value(values, *value);
      }
    }
    if (values.size() > 1 || first < 0 || first > 1 << 20) return values;
    const auto switches_on_it = [&](Tokens test) { return has_token(test, name) && !has_token(test, "defined"); };
    if (first <= 1 && std::ranges::any_of(scan_.tests, switches_on_it)) return {first, 1 - first};
    if (block_axis_of(name) == 0 && first >= 64) {
      for (const int64_t threads : {64, 128, 256, 512}) add_value(values, threads);
      return values;
    }
    if (first % 2 == 0) add_value(values, first == 0 ? 1 : first / 2);
    add_value(values, first * 2);
    if (first < 8) add_value(values, first * 4);
    return values;
  }

  static int64_t usual_value(std::string_view name) { return block_axis_of(name) == 0 ? 128 : 1; }

  void read_template() {
    std::vector<std::string> arguments;
    for (const Tokens whole : draft_.kernel.template_parameters) {
      const TemplateParameter parameter(whole);
      std::vector<Tokens> seen = template_arguments_of(draft_.kernel.token.text, arguments.size(), scan_);
      const auto deduces_it = [&](Tokens each) { return has_token(each, parameter.name); };
      // `seen` includes the default arguments of calling templates, which deduction may override.
      const auto is_default = [](Tokens each) { return (&each[0])[-1] == "="; };
      const bool may_be_deduced =
          std::ranges::all_of(seen, is_default) && std::ranges::any_of(draft_.signature, deduces_it);
      if (!parameter.default_value.empty() && (seen.empty() || !parameter.is_type))
        seen.push_back(parameter.default_value);
      if (arguments.size() < draft_.given_arguments.size()) {
        const Tokens given = draft_.given_arguments[arguments.size()];
        if (parameter.is_type) draft_.types.bind(parameter.name, given);
        arguments.push_back(spelling_of(given));
      } else if (parameter.name.empty() && !parameter.default_value.empty()) {
        break;  // It is a constraint, such as enable_if.
      } else if (parameter.is_pack) {
        draft_.doubts.push_back(
            fmt::format("the template's pack {}: the entry and the arguments leave it empty", parameter.name));
        std::erase_if(draft_.signature, [&](Tokens each) { return has_token(each, parameter.name); });
        break;
      } else {
        arguments.push_back(parameter.is_type ? type_argument(parameter.name, seen, may_be_deduced)
                                              : value_argument(parameter.declaration, seen));
      }
      draft_.template_arguments.emplace_back(parameter.name, arguments.back());
    }
    if (!draft_.kernel.template_parameters.empty()) draft_.entry += fmt::format("<{}>", fmt::join(arguments, ", "));
  }

  std::string type_argument(std::string_view name, std::span<const Tokens> seen, bool may_be_deduced) {
    static const std::vector<Token> usual_types = tokens_of("float int");
    const bool is_integer = draft_.prefers_integers || has_part(name, "index idx size offset count");
    Tokens type = Tokens(usual_types).subspan(is_integer ? 1 : 0, 1);
    std::vector<std::string> known;
    for (const Tokens each : seen) {
      if (!draft_.types.is_known(each)) continue;
      // An alias may be local to the function or the namespace that launches the kernel.
      const Tokens meant = draft_.types.without_alias(each);
      if (known.empty()) type = meant;
      if (std::string text = draft_.types.with_namespaces(meant); std::ranges::count(known, text) == 0)
        known.push_back(std::move(text));
    }
    std::string taken = draft_.types.with_namespaces(type);
    if (known.size() != 1 || may_be_deduced) {
      draft_.doubts.push_back(fmt::format(
          "the template's type {}{}: the entry and the arguments take it to be {}. --entry can give another", name,
          known.size() > 1 ? fmt::format(", for which the source has {}", fmt::join(known, " and ")) : "", taken));
    }
    draft_.types.bind(name, type);
    return taken;
  }

  std::string value_argument(Tokens declaration, std::span<const Tokens> seen) {
    const Variable variable = draft_.types.read(declaration);
    std::vector<int64_t> values;
    for (const Tokens argument : seen) {
      if (const auto value = draft_.types.integer(argument)) add_value(values, *value);
    }
    const bool is_number = variable.kind == Variable::Kind::Scalar && variable.pointers == 0 && !variable.is_enum;
    if (!is_number) {
      draft_.doubts.push_back(fmt::format("the values of the template parameter `{}`", spelling_of(declaration)));
      draft_.is_complete &= !seen.empty();
      return seen.empty() ? "?" : draft_.types.with_namespaces(seen[0]);
    }
    std::string name = unused_name(variable.name.empty() ? "value" : lower_case(variable.name));
    const bool is_switch = variable.element == ElementType::Bool;
    if (values.empty() && !is_switch) draft_.doubts.push_back("the values of the template parameter " + variable.name);
    if (values.empty()) values.push_back(is_switch ? 0 : usual_value(name));
    draft_.parameters.push_back({name, is_switch ? std::vector{values[0], 1 - values[0]} : values_around(name, values),
                                 "the template's " + variable.name});
    return name;
  }

  void read_definition(const Definition& definition) {
    const std::string name(definition.name.text);
    const std::optional<int64_t> value = draft_.types.integer(definition.value);
    const auto declares_it = [&](Tokens parameter) { return has_token(parameter, name) && !has_token(parameter, "="); };
    if (!value || is_settled(name) || std::ranges::any_of(draft_.kernel.template_parameters, declares_it) ||
        std::ranges::any_of(definition.value, [](const Token& token) {
          return token.is_word() && !is_among(token.text, " true false ");
        })) {
      return;
    }
    const bool is_for_tuners = scan_.is_guarded_by(definition.name, "kernel_tuner");
    const bool is_used = used_.contains(name) || tested_.contains(name) || name == launch_block_;
    if (!is_for_tuners && (!is_used || is_shadowed(definition))) return;
    const bool is_offered = is_for_tuners || scan_.is_guarded_by(definition.name, name);
    const bool is_tunable =
        block_axis_of(name) || name == launch_block_ || has_part(name, "tile unroll block per_thread");
    if (is_offered || (definition.is_certain && is_tunable)) {
      draft_.parameters.push_back({name, values_around(name, {*value}), fmt::format("{} in the source", *value)});
    } else if (definition.is_certain && std::ranges::count(draft_.fixed, name) == 0) {
      draft_.fixed.push_back(name);
    }
  }

  /// A constant of another function only shares its name with something in the kernel.
  bool is_shadowed(const Definition& definition) const {
    return std::ranges::any_of(scan_.definitions, [&](const Definition& other) {
      const bool differs = other.kind != definition.kind || spelling_of(other.value) != spelling_of(definition.value);
      return other.name == definition.name.text && differs && other.is_certain;
    });
  }

  /// Finds the switches that an #if reads and nothing defines, which count as 0.
  void read_test(Tokens test) {
    if (has_token(test, "defined")) return;
    while (!test.empty()) {
      const Token& token = test[0];
      test = test.subspan(1);
      // What follows a macro's name is for that macro to interpret.
      if (token.is_word() && !is_among(token.text, " and or not ") && !test.empty() && test[0] == "(") {
        take_bracketed(test);
        continue;
      }
      const std::string name(token.text);
      if (!token.is_word() || !tested_.contains(name) || is_settled(name) || name.starts_with('_') ||
          name.starts_with("CUDA") || has_part(name, "version") ||
          is_among(name, " kernel_tuner true false and or not ") ||
          std::ranges::count(scan_.definitions, token.text, [](const Definition& each) { return each.name.text; }) >
              0) {
        continue;
      }
      // A name that the code also computes with cannot start as 0.
      draft_.parameters.push_back({name, values_around(name, {used_.contains(name) ? usual_value(name) : 0}),
                                   "not defined in the source", true});
      if (used_.contains(name)) draft_.doubts.push_back("the values of " + name + ", which the source does not define");
    }
  }

  /// Functions, types and variables are not parameters.
  bool may_be_number(std::string_view name) const {
    const auto declares_with_it = [&](Tokens parameter) {
      return parameter[0] == name || draft_.types.read(parameter).name == name;
    };
    if (std::ranges::any_of(draft_.kernel.parameters, declares_with_it)) return false;
    for (size_t i = 0; i < draft_.given_arguments.size(); ++i) {
      if (draft_.given_arguments[i][0] == name && TemplateParameter(draft_.kernel.template_parameters[i]).is_type)
        return false;
    }
    for (const Tokens code : {Tokens(draft_.code), Tokens(scan_.tokens)}) {
      for (size_t i = 1; i + 2 < code.size(); ++i) {
        if (code[i] != name) continue;
        const auto declares = [](const Token& token) {
          return token.is_word() && !is_among(token.text, " return case and or not ");
        };
        if (declares(code[i - 1]) || declares(code[i + 1]) || is_among(code[i + 1].text, " ( :: ") ||
            (code[i + 1] == "*" && is_among(code[i + 2].text, " ) > , const __restrict__ ")))
          return false;
      }
    }
    return true;
  }

  void add_undefined(const std::string& name) {
    if (is_settled(name) || !may_be_number(name)) return;
    draft_.parameters.push_back({name, values_around(name, {usual_value(name)}), "not defined in the source", true});
    draft_.doubts.push_back("the values of " + name + ", which the source does not define");
  }

  bool reads_thread_axis(std::string_view axis) const {
    const std::array<std::string_view, 3> index{"threadIdx", ".", axis};
    return !std::ranges::search(draft_.code, index, {}, &Token::text).empty();
  }

  void choose_block() {
    std::vector<std::string>& block = draft_.block;
    block.resize(reads_thread_axis("z") ? 3 : reads_thread_axis("y") ? 2 : 1);
    if (has(launch_block_)) block[0] = launch_block_;
    for (const Draft::Parameter& parameter : draft_.parameters) {
      const std::optional<size_t> axis = block_axis_of(parameter.name);
      if (axis && *axis < block.size() && block[*axis].empty()) block[*axis] = parameter.name;
    }
    for (size_t axis = 0; axis < block.size(); ++axis) {
      if (!block[axis].empty()) continue;
      block[axis] = unused_name(block.size() == 1 ? "block_threads" : std::string("block_") + "xyz"[axis]);
      draft_.parameters.push_back({block[axis], block.size() == 1 ? std::vector<int64_t>{256, 64, 128, 512, 1024}
                                                : axis == 0       ? std::vector<int64_t>{32, 16, 64}
                                                                  : std::vector<int64_t>{4, 1, 2, 8}});
    }
  }

  Draft& draft_;
  const SourceScan& scan_;
  std::set<std::string_view> used_;
  std::set<std::string_view> tested_;
  std::string launch_block_;
};

}  // namespace

bool has_part(std::string_view name, std::string_view parts) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(split(parts, " "),
                             [&](const std::string& part) { return lower.find(part) != std::string::npos; });
}

void draft_parameters(Draft& draft, std::span<const std::string> undefined) { ParameterFinder(draft).find(undefined); }

}  // namespace autotune::manifest
