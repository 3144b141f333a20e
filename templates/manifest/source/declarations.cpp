#include "manifest/source/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/text.hpp"

namespace autotune::manifest {
namespace {

/// Follows the braces of a source, token by token.
class Scopes {
 public:
  void pass(const Token& token) {
    if (token == "{") open_.push_back(opening_);
    if (token == "}" && !open_.empty()) open_.pop_back();
    if (is_among(token.text, " { ; ( ")) opening_.reset();
    if (opening_) *opening_ += token.text;
    if (token == "namespace" || token == "\"C\"") opening_.emplace();
  }

  std::string prefix() const {
    std::string text;
    for (const std::optional<std::string>& name : open_) text += name && !name->empty() ? *name + "::" : "";
    return text;
  }

  bool is_at_namespace_scope() const { return std::ranges::count(open_, std::optional<std::string>()) == 0; }

 private:
  /// For each open brace, its namespace's name. That is empty for an unnamed one and for extern "C", and missing for
  /// any other brace.
  std::vector<std::optional<std::string>> open_;
  std::optional<std::string> opening_;
};

/// Consumes what follows __global__, up to the end of the parameters. Attributes and macros may have brackets too, so
/// the parameters are the last of those before the body.
void read_kernel(Tokens& rest, KernelDeclaration& kernel) {
  const Tokens start = rest;
  while (rest.size() > 1 && rest[0] != "{" && rest[0] != ";") {
    const Tokens before = start.first(start.size() - rest.size());
    const Token& name = rest[0];
    rest = rest.subspan(1);
    if (rest[0] != "(") continue;
    const Tokens list = take_bracketed(rest);
    if (!name.is_word() || (name.text.starts_with("__") && name.text.ends_with("__"))) continue;
    kernel.token = name;
    kernel.attributes = before;
    kernel.parameters = list.size() == 1 && list[0] == "void" ? std::vector<Tokens>() : split_list(list, ",");
  }
}

/// Whether an inline namespace, a `using` or a macro may make the kernel known by a shorter name.
bool may_have_alias(const KernelDeclaration& kernel, const SourceScan& scan) {
  const std::vector<std::string> path = split(kernel.name, ":");
  const auto is_on_path = [&](const Token& token) { return std::ranges::count(path, token.text) > 0; };
  bool is_in_using = false;
  for (std::string_view before; const Token& token : scan.tokens) {
    is_in_using = token == "using" || (is_in_using && token != ";");
    if ((is_in_using && is_on_path(token)) || (before == "inline" && token == "namespace")) return true;
    before = token.text;
  }
  return std::ranges::any_of(scan.definitions, [&](const Definition& each) {
    return each.kind == Definition::Kind::Macro &&
           (is_on_path(each.name) || std::ranges::any_of(each.value, is_on_path));
  });
}

using Bodies = std::multimap<std::string_view, Tokens>;

Bodies functions_in(const SourceScan& scan) {
  Bodies bodies;
  for (Tokens rest = scan.tokens; rest.size() > 1;) {
    const Token& name = rest[0];
    rest = rest.subspan(1);
    if (!name.is_word() || rest[0] != "(" || is_among(name.text, " if constexpr for while switch catch ")) continue;
    take_bracketed(rest);
    while (!rest.empty() && (rest[0] == "const" || rest[0] == "noexcept")) rest = rest.subspan(1);
    // A trailing return type.
    if (rest.size() > 1 && rest[0] == "-" && rest[1] == ">") {
      while (!rest.empty() && rest[0] != "{" && rest[0] != ";") rest = rest.subspan(1);
    }
    if (!rest.empty() && rest[0] == "{") bodies.emplace(name.text, take_bracketed(rest));
  }
  return bodies;
}

}  // namespace

std::vector<KernelDeclaration> kernels_in(const SourceScan& scan) {
  std::vector<KernelDeclaration> kernels;
  Scopes scopes;
  KernelDeclaration next;
  for (Tokens rest = scan.tokens; rest.size() > 1;) {
    const Token& token = rest[0];
    rest = rest.subspan(1);
    scopes.pass(token);
    if (token == "template" && rest[0] == "<") {
      next.template_parameters = split_list(take_bracketed(rest), ",");
    } else if (token == "{" || token == ";" || token == "}") {
      next = {};
    } else if (token == "__global__") {
      read_kernel(rest, next);
      if (next.token.text.empty()) continue;
      next.name = scopes.prefix() + std::string(next.token.text);
      next.is_defined = !rest.empty() && rest[0] == "{";
      if (Tokens body = rest; next.is_defined) next.body = take_bracketed(body);
      const auto known = std::ranges::find(kernels, next.name, &KernelDeclaration::name);
      if (known == kernels.end()) {
        kernels.push_back(next);
      } else if (next.is_defined && !known->is_defined) {
        *known = next;
      } else if (next.is_defined) {
        known->later_definitions.push_back(next);
      }
    }
  }
  return kernels;
}

std::string namespaces_around(const Token& token, const SourceScan& scan) {
  Scopes scopes;
  for (const Token& before : Tokens(scan.tokens.data(), &token)) scopes.pass(before);
  return scopes.prefix();
}

std::vector<Token> code_reached_from(const KernelDeclaration& kernel, const SourceScan& scan) {
  Bodies functions = functions_in(scan);
  Bodies macros;
  for (const Definition& definition : scan.definitions) {
    if (definition.kind == Definition::Kind::Macro) macros.emplace(definition.name.text, definition.value);
  }
  std::vector<Token> code;
  // A mark keeps one piece's last word apart from the next one's first.
  const auto append = [&](Tokens piece, std::string_view mark) {
    code.insert(code.end(), piece.begin(), piece.end());
    code.push_back({mark});
  };
  const auto follow = [&](Bodies& bodies, std::string_view name, std::string_view mark) {
    for (auto [body, end] = bodies.equal_range(name); body != end; ++body) append(body->second, mark);
    bodies.erase(name);
  };
  append(kernel.attributes, ";");
  for (const Tokens parameter : kernel.parameters) append(parameter, ",");
  append(kernel.body, ";");
  for (size_t i = 0; i + 1 < code.size(); ++i) {
    follow(macros, code[i].text, "#");
    // A variable may share its name with a function, so only calls count, and a name that ends a macro.
    if (is_among(code[i + 1].text, " ( < # ")) follow(functions, code[i].text, ";");
  }
  return code;
}

bool may_be_variable(std::string_view name, const SourceScan& scan) {
  // A macro may declare anything that it mentions or is given, and may paste names together.
  std::set<std::string_view> macros;
  for (const Definition& each : scan.definitions) {
    if (each.kind != Definition::Kind::Macro) continue;
    if (has_token(each.value, name) || (has_token(each.value, "__constant__") && has_token(each.value, "#")))
      return true;
    macros.insert(each.name.text);
  }
  // Elsewhere, the variable's name is outside all functions and their parameters.
  Scopes scopes;
  std::vector<bool> hides;  // For each open parenthesis.
  std::string_view before;
  for (const Token& token : scan.tokens) {
    if (token == name && scopes.is_at_namespace_scope() && std::ranges::count(hides, true) == 0) return true;
    scopes.pass(token);
    if (token == "(") hides.push_back(!macros.contains(before));
    if (token == ")" && !hides.empty()) hides.pop_back();
    before = token.text;
  }
  return false;
}

std::optional<std::string> why_out_of_scope(const std::string& entry, const SourceScan& scan) {
  const std::string name = entry.substr(0, entry.find_first_of("< "));
  std::vector<std::string> meant;
  for (const KernelDeclaration& kernel : kernels_in(scan)) {
    if (kernel.name == name) return std::nullopt;
    if (!kernel.name.ends_with("::" + name)) continue;
    if (may_have_alias(kernel, scan)) return std::nullopt;
    meant.push_back(kernel.name);
  }
  if (meant.empty()) return std::nullopt;
  return fmt::format("unknown kernel '{}'; did you mean '{}'?", name, fmt::join(meant, "' or '"));
}

std::optional<std::string> why_not_a_kernel(const std::string& entry, const SourceScan& scan) {
  const std::vector<std::string> words = split(entry, "< ");
  const std::vector<KernelDeclaration> kernels = kernels_in(scan);
  if (words.empty() || kernels.empty() || std::ranges::count(kernels, words[0], &KernelDeclaration::name) > 0)
    return std::nullopt;
  const std::string_view bare = std::string_view(words[0]).substr(words[0].rfind(':') + 1);
  // The name may be a macro's, or that of a kernel which a macro declares.
  const auto names_it = [&](const Definition& each) { return each.name == bare || has_token(each.value, bare); };
  if (has_token(scan.tokens, bare) || std::ranges::any_of(scan.definitions, names_it)) return std::nullopt;

  std::vector<std::string> names;
  for (const KernelDeclaration& kernel : kernels) {
    if (edit_distance(bare, kernel.token.text) <= 2) names.push_back(kernel.name);
  }
  if (names.size() == 1) return fmt::format("unknown kernel '{}'; did you mean '{}'?", words[0], names[0]);
  // A qualified name may be that of a kernel in the toolkit's headers.
  if (names.empty() && bare != words[0]) return std::nullopt;
  names.clear();
  std::ranges::transform(kernels, std::back_inserter(names), &KernelDeclaration::name);
  return unknown_name("kernel", words[0], names);
}

}  // namespace autotune::manifest
