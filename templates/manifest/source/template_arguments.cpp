#include "manifest/source/template_arguments.hpp"

#include <algorithm>

namespace autotune::manifest {
namespace {

struct TemplateDefinition {
  std::string_view name;
  std::vector<TemplateParameter> parameters;
  Tokens text;  // All that follows the parameters.
};

/// Reads from after the word `template`. A member that is defined outside its class goes by the class's name.
TemplateDefinition read_template_definition(Tokens rest) {
  TemplateDefinition made;
  for (const Tokens parameter : split_list(take_bracketed(rest), ",")) made.parameters.emplace_back(parameter);
  const Tokens start = rest;
  while (rest.size() > 1 && rest[0] != "{" && rest[0] != ";") {
    const Token& word = rest[0];
    rest = rest.subspan(1);
    if (!made.name.empty() || !word.is_word()) continue;
    if (word == "struct" || word == "class") made.name = rest[0].text;
    if (rest[0] == "(" && !word.text.ends_with("__")) made.name = word.text;
    if (rest[0] != "<") continue;
    take_bracketed(rest);
    if (rest.size() > 2 && rest[0] == "::" && rest[2] == "(") made.name = word.text;
  }
  if (!rest.empty() && rest[0] == "{") take_bracketed(rest);
  made.text = start.first(start.size() - rest.size());
  return made;
}

class ArgumentFinder {
 public:
  explicit ArgumentFinder(Tokens tokens) : tokens_(tokens) {
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i] == "template" && tokens[i + 1] == "<")
        templates_.push_back(read_template_definition(tokens.subspan(i + 1)));
    }
  }

  std::vector<Tokens> find(std::string_view name, size_t place) {
    wanted_ = {{name, place}};
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way
    for (size_t i = 0; i < wanted_.size(); ++i) read_uses(wanted_[i].first, wanted_[i].second);
    return std::move(found_);
  }

 private:
  void read_uses(std::string_view name, size_t place) {
    for (size_t i = 0; i + 2 < tokens_.size(); ++i) {
      if (tokens_[i] != name || tokens_[i + 1] != "<" || tokens_[i + 2] == "<") continue;
      Tokens rest = tokens_.subspan(i + 1);
      const std::vector<Tokens> arguments = split_list(take_bracketed(rest), ",");
      if (place < arguments.size()) read_argument(arguments[place]);
    }
  }

  void read_argument(Tokens argument) {
    for (const TemplateDefinition& around : templates_) {
      if (around.text.empty() || argument.data() < around.text.data() || argument.data() > &around.text.back())
        continue;
      for (size_t place = 0; place < around.parameters.size(); ++place) {
        const TemplateParameter& parameter = around.parameters[place];
        if (!has_token(argument, parameter.name)) continue;
        if (argument.size() > 1 || std::ranges::count(wanted_, std::pair(around.name, place)) > 0) return;
        wanted_.emplace_back(around.name, place);
        if (!parameter.default_value.empty()) found_.push_back(parameter.default_value);
        return;
      }
    }
    found_.push_back(argument);
  }

  Tokens tokens_;
  std::vector<TemplateDefinition> templates_;
  std::vector<std::pair<std::string_view, size_t>> wanted_;  // Templates, each with the place of an argument.
  std::vector<Tokens> found_;
};

}  // namespace

TemplateParameter::TemplateParameter(Tokens whole) {
  const auto equals = std::ranges::find(whole, "=", &Token::text);
  declaration = {whole.begin(), equals};
  if (equals != whole.end()) default_value = {equals + 1, whole.end()};
  // In `float (*function)(float)`, the name ends the first brackets.
  const Tokens head(declaration.begin(), std::ranges::find(declaration, ")", &Token::text));
  if (head.empty()) return;
  if (head.size() > 1 && head.back().is_word()) name = head.back().text;
  is_type = head[0] == "class" || head[0] == "typename";
  is_pack = has_token(head, ".");
}

std::vector<Tokens> template_arguments_of(std::string_view name, size_t place, const SourceScan& scan) {
  return ArgumentFinder(scan.tokens).find(name, place);
}

}  // namespace autotune::manifest
