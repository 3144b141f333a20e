#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "manifest/manifest.hpp"
#include "manifest/starter/draft.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr int64_t most_listed_values = 64;

bool looks_like_a_size(const std::string& name) {
  const std::string lower = lower_case(name);
  return name[0] != '_' && (name.size() == 1 || (lower[0] == 'n' && name.size() <= 3) || lower.starts_with("n_") ||
                            has_part(name, "size len count num width height depth row col dim elem"));
}

class ArgumentWriter {
 public:
  ArgumentWriter(Draft& draft, const CompiledTypes& compiled) : draft_(draft), compiled_(compiled) {}

  void write() {
    std::vector<Variable> variables;
    for (const Tokens parameter : draft_.signature) {
      Variable& variable = variables.emplace_back(draft_.types.read(parameter));
      if (variable.name.empty()) variable.name = fmt::format("argument_{}", variables.size());
      // An array parameter is a pointer.
      if (std::exchange(variable.length, std::nullopt)) ++variable.pointers;
      if (compiled_.parameters.size() == draft_.signature.size())
        correct(variable, compiled_.parameters[variables.size() - 1]);
      find_sizes(variable);
    }
    while (draft_.sizes.empty() && !add_size(fallback_size_)) fallback_size_ += "n";
    for (const Variable& variable : variables) write_argument(variable, "  ");
    write_symbols();
  }

 private:
  using Kind = Variable::Kind;

  /// Replaces a type that was read from the source's text by the compiler's, unless the two agree. Only the text has
  /// the names of vector types.
  static void correct(Variable& variable, Variable compiled) {
    const bool is_opaque_pointer = compiled.pointers > 0 && compiled.bytes == 0;
    const bool is_alike = variable.bytes == compiled.bytes && variable.only_element() == compiled.only_element();
    const bool agrees = variable.kind != Kind::Unknown && variable.pointers == compiled.pointers &&
                        variable.length.value_or(1) == compiled.length.value_or(1) && (is_opaque_pointer || is_alike);
    if (agrees || variable.kind == Kind::TensorMap) return;
    compiled.name = std::move(variable.name);
    compiled.spelling = std::move(variable.spelling);
    variable = std::move(compiled);
  }

  static bool is_count(const Variable& variable) {
    return variable.kind == Kind::Scalar && variable.pointers == 0 && !variable.length &&
           is_integer(variable.element) && size_of(variable.element) > 1;
  }

  bool add_size(const std::string& name) {
    const bool is_free = std::ranges::count(draft_.sizes, lower_case(name), lower_case) == 0 &&
                         std::ranges::count(draft_.parameters, name, &Draft::Parameter::name) == 0 &&
                         name != "sm_count" && draft_.sizes.size() < most_sizes;
    if (is_free) draft_.sizes.push_back(name);
    return is_free;
  }

  void find_sizes(const Variable& variable) {
    if (is_count(variable) && looks_like_a_size(variable.name)) add_size(variable.name);
    for (const Variable& field : variable.fields) find_sizes(field);
  }

  void write_argument(const Variable& variable, const std::string& indent) {
    const bool has_fields = variable.kind == Kind::Struct && variable.pointers == 0 && !variable.length;
    draft_.arguments += fmt::format("{}{{ name = \"{}\", ", indent, variable.name);
    if (variable.offset) draft_.arguments += fmt::format("at = {}, ", *variable.offset);
    if (has_fields && variable.fields.empty()) {
      draft_.arguments += fmt::format("type = \"struct\", bytes = \"{:0{}}\" }},\n", 0, 2 * variable.bytes);
      return;
    }
    if (!has_fields) {
      draft_.arguments += keys_of(variable) + " },\n";
      return;
    }
    draft_.arguments += fmt::format("type = \"struct\", size = {}, fields = [\n", variable.bytes);
    for (const Variable& field : variable.fields) write_argument(field, indent + "  ");
    draft_.arguments += indent + "] },\n";
  }

  std::string keys_of(const Variable& variable) {
    if (variable.pointers > 0 && !variable.length) return buffer_keys(variable);
    if (variable.kind == Kind::Texture && !variable.length) return texture_keys(variable);
    const std::optional<ElementType> element = variable.pointers == 0 ? variable.only_element() : std::nullopt;
    const int64_t values = element ? variable.bytes / size_of(*element) * variable.length.value_or(1) : 0;
    if (values < 1 || values > most_listed_values) return unknown(variable, "type = \"?\"");
    if (is_count(variable) && std::ranges::count(draft_.sizes, variable.name) > 0)
      return fmt::format(R"(type = "{}", value = "{}")", name_of(*element), variable.name);
    if (variable.kind == Kind::Scalar && !variable.length)
      return fmt::format(R"(type = "{}", sample = 1)", name_of(*element));
    const bool is_vector = variable.kind == Kind::Vector && !variable.length;
    return fmt::format(R"(type = "{}", sample = [{}])", is_vector ? variable.vector_name : name_of(*element),
                       fmt::join(std::vector(static_cast<size_t>(values), 1), ", "));
  }

  std::string unknown(const Variable& variable, const std::string& keys) {
    draft_.doubts.push_back(
        fmt::format("the type of '{}', which is `{}`: replace its \"?\"", variable.name, variable.spelling));
    draft_.is_complete = false;
    return keys;
  }

  /// The type and count of `count` values of the variable's type, with `pointers` fewer pointers.
  std::string memory_keys(const Variable& variable, int64_t pointers, const std::string& count) {
    const bool holds_pointers = variable.pointers > pointers;
    const std::optional<ElementType> element = holds_pointers ? std::nullopt : variable.only_element();
    const int64_t bytes = holds_pointers ? 8 : variable.bytes;
    const int64_t factor = element ? bytes / size_of(*element) : bytes;
    if (!element) {
      draft_.doubts.push_back(fmt::format("the {} of '{}', which is `{}`: it is given as random bytes",
                                          bytes > 0 ? "contents" : "element size", variable.name, variable.spelling));
    }
    const int64_t alignment = holds_pointers ? 8 : variable.alignment;
    return fmt::format(R"(type = "{}", count = "{}{}"{})", element ? name_of(*element) : "bytes",
                       factor > 1 ? fmt::format("{} * ", factor) : "", count,
                       alignment > (element ? size_of(*element) : 1) ? fmt::format(", align = {}", alignment) : "");
  }

  std::string buffer_keys(const Variable& variable) {
    return fmt::format(R"({}, access = "{}")", memory_keys(variable, 1, draft_.count()),
                       variable.is_const ? "read" : "readwrite");
  }

  /// A fetch such as `tex2D<float>(name, x, y)` gives the texel's type and the number of extents.
  std::string texture_keys(const Variable& variable) {
    for (Tokens rest = draft_.code; rest.size() > 1;) {
      const std::string_view function = rest[0].text;
      rest = rest.subspan(1);
      const bool is_layered = function.starts_with("tex") &&
                              (function.find("Layered") != std::string::npos || function.starts_with("texCubemap"));
      if ((!is_layered && !is_among(function, " tex1Dfetch tex1D tex2D tex3D ")) || rest[0] != "<") continue;
      const Variable texel = draft_.types.read(take_bracketed(rest));
      const std::vector<Tokens> arguments = split_list(take_bracketed(rest), ",");
      if (arguments.empty() || arguments[0].back() != variable.name) continue;
      if (is_layered) {
        draft_.doubts.push_back(
            fmt::format("the texture '{}': a manifest cannot describe one for {}", variable.name, function));
        draft_.is_complete = false;
        return R"(type = "?", access = "texture")";
      }
      if (texel.kind != Kind::Scalar && texel.kind != Kind::Vector) break;
      const std::string type(texel.kind == Kind::Vector ? texel.vector_name : name_of(texel.element));
      if (function == "tex1Dfetch")
        return fmt::format(R"(type = "{}", count = "{}", access = "texture")", type, draft_.count());
      std::vector<std::string> extents = draft_.sizes;
      extents.resize(static_cast<size_t>(function[3] - '0'), draft_.sizes[0]);
      draft_.doubts.push_back(fmt::format("the extents, filter and addressing of the texture '{}'", variable.name));
      return fmt::format(R"(type = "{}", extents = ["{}"], access = "texture")", type, fmt::join(extents, "\", \""));
    }
    return unknown(variable, fmt::format(R"(type = "?", count = "{}", access = "texture")", draft_.count()));
  }

  /// The kernel would read zeros from the __constant__ variables that its host code fills.
  void write_symbols() {
    const Tokens all = draft_.scan.tokens;
    std::set<std::string> written;
    int depth = 0;
    for (auto at = all.begin(); at != all.end(); ++at) {
      depth += *at == "{" ? 1 : *at == "}" ? -1 : 0;
      if (*at != "__constant__") continue;
      const Tokens declaration(at, std::find(at, all.end(), ";"));
      if (has_token(declaration, "=")) continue;
      for (Variable& variable : draft_.types.read_all(declaration)) {
        const auto has_its_name = [&](Tokens parameter) { return has_token(parameter, variable.name); };
        if (!has_token(draft_.code, variable.name) || !written.insert(variable.name).second ||
            std::ranges::any_of(draft_.kernel.parameters, has_its_name)) {
          continue;
        }
        const auto compiled = std::ranges::find(compiled_.constants, variable.name, &Variable::name);
        if (compiled != compiled_.constants.end()) correct(variable, *compiled);
        if (depth != 0 || variable.length == 0 || variable.bytes == 0 || variable.pointers > 0) {
          draft_.doubts.push_back(
              fmt::format("the __constant__ variable {}: add it with access = \"constant\"", variable.name));
          continue;
        }
        draft_.arguments += fmt::format("  {{ name = \"{}\", {}, access = \"constant\" }},\n", variable.name,
                                        memory_keys(variable, 0, std::to_string(variable.length.value_or(1))));
      }
    }
  }

  Draft& draft_;
  const CompiledTypes& compiled_;
  std::string fallback_size_ = "n";
};

}  // namespace

std::string Draft::count() const { return fmt::format("{}", fmt::join(sizes, " * ")); }

void draft_arguments(Draft& draft, const CompiledTypes& compiled) { ArgumentWriter(draft, compiled).write(); }

}  // namespace autotune::manifest
