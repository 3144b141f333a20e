#include "manifest/source/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace autotune::manifest {
namespace {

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

}  // namespace

std::vector<KernelDeclaration> kernels_in(const SourceScan& scan) {
  std::vector<KernelDeclaration> kernels;
  std::vector<std::string> scopes;  // For each open brace, its namespace and two colons, or nothing.
  std::string opening;
  KernelDeclaration next;
  for (Tokens rest = scan.tokens; rest.size() > 1;) {
    const Token& token = rest[0];
    rest = rest.subspan(1);
    if (token == "template" && rest[0] == "<") {
      next.template_parameters = split_list(take_bracketed(rest), ",");
    } else if (token == "namespace") {
      for (; rest.size() > 1 && rest[0] != "{" && rest[0] != ";"; rest = rest.subspan(1)) opening += rest[0].text;
    } else if (token == "{" || token == ";" || token == "}") {
      if (token == "{") scopes.push_back(opening.empty() ? "" : opening + "::");
      if (token == "}" && !scopes.empty()) scopes.pop_back();
      opening.clear();
      next = {};
    } else if (token == "__global__") {
      read_kernel(rest, next);
      if (next.token.text.empty()) continue;
      next.name = fmt::format("{}{}", fmt::join(scopes, ""), next.token.text);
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

std::multimap<std::string_view, Tokens> bodies_in(const SourceScan& scan) {
  std::multimap<std::string_view, Tokens> bodies;
  for (const Definition& definition : scan.definitions) {
    if (definition.kind == Definition::Kind::Macro) bodies.emplace(definition.name.text, definition.value);
  }
  for (Tokens rest = scan.tokens; rest.size() > 1;) {
    const Token& name = rest[0];
    rest = rest.subspan(1);
    if (!name.is_word() || rest[0] != "(") continue;
    take_bracketed(rest);
    while (!rest.empty() && (rest[0] == "const" || rest[0] == "noexcept")) rest = rest.subspan(1);
    if (!rest.empty() && rest[0] == "{") bodies.emplace(name.text, take_bracketed(rest));
  }
  return bodies;
}

std::vector<Token> code_reached_from(const KernelDeclaration& kernel, const SourceScan& scan) {
  const std::multimap<std::string_view, Tokens> bodies = bodies_in(scan);
  std::vector<Token> code(kernel.attributes.begin(), kernel.attributes.end());
  for (const Tokens parameter : kernel.parameters) {
    code.insert(code.end(), parameter.begin(), parameter.end());
    code.push_back({","});
  }
  code.insert(code.end(), kernel.body.begin(), kernel.body.end());
  std::set<std::string_view> followed;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way
  for (size_t i = 0; i < code.size(); ++i) {
    const std::string_view word = code[i].text;
    if (!followed.insert(word).second) continue;
    for (auto [body, end] = bodies.equal_range(word); body != end; ++body) {
      code.push_back({";"});
      code.insert(code.end(), body->second.begin(), body->second.end());
    }
  }
  return code;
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
