#include "manifest/starter/types.hpp"

#include <algorithm>

#include "manifest/read/vector_types.hpp"
#include "manifest/source/declarations.hpp"
#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr std::string_view qualifiers =
    " const volatile restrict __restrict __restrict__ __grid_constant__ __constant__ __device__ static extern struct"
    " class enum typename register mutable ";
constexpr std::string_view type_keywords = " signed unsigned char short int long float double bool void ";
constexpr int most_alias_depth = 16;

Variable scalar_of(ElementType type) {
  return {.kind = Variable::Kind::Scalar, .element = type, .bytes = size_of(type), .alignment = size_of(type)};
}

Variable keyword_type(Tokens words) {
  using enum ElementType;
  const auto has = [&](std::string_view word) { return has_token(words, word); };
  if (has("void") || (has("long") && has("double"))) return {};
  if (has("float") || has("double") || has("bool")) return scalar_of(has("float") ? F32 : has("double") ? F64 : Bool);
  if (has("unsigned")) return scalar_of(has("char") ? U8 : has("short") ? U16 : has("long") ? U64 : U32);
  return scalar_of(has("char") ? I8 : has("short") ? I16 : has("long") ? I64 : I32);
}

Variable library_type(std::string_view name) {
  using enum ElementType;
  constexpr auto scalars = std::to_array<std::pair<ElementType, std::string_view>>({
      {F16, " __half half "},
      {BF16, " __nv_bfloat16 nv_bfloat16 "},
      {E4M3, " __nv_fp8_e4m3 "},
      {I8, " int8_t "},
      {I16, " int16_t "},
      {I32, " int32_t "},
      {I64, " int64_t ptrdiff_t intptr_t ssize_t "},
      {U8, " uint8_t uchar "},
      {U16, " uint16_t ushort "},
      {U32, " uint32_t uint "},
      {U64, " uint64_t ulong size_t uintptr_t "},
  });
  for (const auto& [type, names] : scalars) {
    if (is_among(name, names)) return scalar_of(type);
  }
  if (name == "cudaTextureObject_t") return {.kind = Variable::Kind::Texture, .bytes = 8, .alignment = 8};
  if (name == "CUtensorMap") return {.kind = Variable::Kind::TensorMap};
  if (is_among(name, " cuComplex cuFloatComplex cufftComplex ")) name = "float2";
  if (is_among(name, " cuDoubleComplex cufftDoubleComplex ")) name = "double2";
  const std::optional<VectorType> vector = name == lower_case(name) ? find_vector_type(name) : std::nullopt;
  if (!vector) return {};
  return {.kind = Variable::Kind::Vector,
          .vector_name = std::string(name),
          .element = vector->element,
          .bytes = vector->lanes * size_of(vector->element),
          .alignment = vector->alignment()};
}

Tokens up_to(Tokens tokens, std::string_view end) {
  return {tokens.begin(), std::ranges::find(tokens, end, &Token::text)};
}

}  // namespace

std::optional<ElementType> Variable::only_element() const {
  if (kind == Kind::Scalar || kind == Kind::Vector) return element;
  const std::optional<ElementType> first = fields.empty() ? std::nullopt : fields[0].only_element();
  const auto is_alike = [&](const Variable& field) { return field.pointers == 0 && field.only_element() == first; };
  return std::ranges::all_of(fields, is_alike) ? first : std::nullopt;
}

TypeReader::TypeReader(const SourceScan& scan) : scan_(scan) {
  const Tokens all = scan.tokens;
  for (size_t i = 0; i + 3 < all.size(); ++i) {
    const bool is_typedef = i > 0 && all[i - 1] == "typedef";
    if (all[i] == "typedef" || all[i] == "using") find_alias(all.subspan(i));
    if (all[i] == "struct" || all[i] == "class") find_struct(all.subspan(i + 1), is_typedef);
    if (all[i] != "enum") continue;
    const Tokens head = up_to(up_to(all.subspan(i + 1), ";"), "{");
    const Tokens whole = up_to(all.subspan(i + 1), ";");
    if (head.size() == whole.size()) continue;
    for (const Token& word : whole) {
      if (word.is_word() && !is_among(word.text, qualifiers) && is_among((&word)[-1].text, " enum class struct { , "))
        declared_.emplace(word.text, &word);
    }
    if (has_token(head, ":")) continue;
    if (!head.empty()) enums_.insert(head.back().text);
    if (is_typedef) enums_.insert(whole.back().text);
  }
  for (const Definition& definition : scan.definitions) {
    if (definition.kind == Definition::Kind::Macro) aliases_.emplace(definition.name.text, definition.value);
  }
}

void TypeReader::find_alias(Tokens rest) {
  const Tokens statement = up_to(rest, ";");
  if (statement.size() < 3 || has_token(statement, "{")) return;
  if (statement[0] == "typedef") {
    aliases_.emplace(statement.back().text, statement.subspan(1, statement.size() - 2));
  } else if (statement[2] == "=") {
    aliases_.emplace(statement[1].text, statement.subspan(3));
  }
}

void TypeReader::find_struct(Tokens rest, bool is_typedef) {
  if (rest.size() > 1 && is_among(rest[0].text, " alignas __align__ ")) {
    rest = rest.subspan(1);
    take_bracketed(rest);
  }
  if (rest.size() > 1 && rest[0].is_word()) {
    if (is_among(rest[1].text, " { : final ")) declared_.emplace(rest[0].text, rest.data());
    rest = rest.subspan(1);
  }
  if (!is_typedef || rest.empty() || rest[0] != "{") return;
  take_bracketed(rest);
  if (!rest.empty()) declared_.emplace(rest[0].text, rest.data());
}

void TypeReader::bind(std::string_view name, Tokens type) {
  aliases_.erase(name);
  aliases_.emplace(name, type);
}

bool TypeReader::is_known(Tokens type) const {
  type = without_alias(type);
  return read(type).kind != Variable::Kind::Unknown || declared_.contains(type[0].text);
}

Tokens TypeReader::without_alias(Tokens type) const {
  for (int depth = 0; depth < most_alias_depth && type.size() == 1; ++depth) {
    const std::optional<Tokens> meaning = sole_meaning(type[0].text);
    if (!meaning || meaning->empty() || library_type(type[0].text).kind != Variable::Kind::Unknown) break;
    type = *meaning;
  }
  return type;
}

std::string TypeReader::with_namespaces(Tokens argument) const {
  std::vector<Token> tokens(argument.begin(), argument.end());
  std::vector<std::string> names(tokens.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i == 0 || tokens[i - 1] != "::")
      tokens[i].text = names[i] = namespaces_of(argument[i]) + std::string(tokens[i].text);
  }
  return spelling_of(tokens);
}

/// The innermost declaration that is visible where the name is used, or else the only one.
std::string TypeReader::namespaces_of(const Token& use) const {
  const auto [first, last] = declared_.equal_range(use.text);
  if (first == last) return {};
  const Tokens all = scan_.tokens;
  const bool is_in_code = !std::less()(&use, all.data()) && std::less()(&use, all.data() + all.size());
  const std::string here = is_in_code ? namespaces_around(use, scan_) : "";
  std::set<std::string> homes;
  for (auto each = first; each != last; ++each) homes.insert(namespaces_around(*each->second, scan_));
  const auto is_visible = [&](const std::string& home) { return here.starts_with(home); };
  const auto innermost = std::find_if(homes.rbegin(), homes.rend(), is_visible);
  return innermost != homes.rend() ? *innermost : homes.size() == 1 ? *homes.begin() : "";
}

std::optional<int64_t> TypeReader::integer(Tokens expression) const {
  for (int depth = 0; depth < most_alias_depth; ++depth) {
    if (expression.size() == 3 && expression[0] == "(") expression = expression.subspan(1, 1);
    if (expression.size() != 1) break;
    const std::string_view text = expression[0].text;
    if (text == "true" || text == "false") return text == "true";
    if (expression[0].is_number()) return parse_integer(text.substr(0, text.find_last_not_of("uUlL") + 1));
    const auto defines_it = [&](const Definition& each) { return each.name == text && !each.value.empty(); };
    const auto found = std::ranges::find_if(scan_.definitions, defines_it);
    if (found == scan_.definitions.end()) break;
    expression = found->value;
  }
  return std::nullopt;
}

Variable TypeReader::read(Tokens declaration, int depth) const {
  declaration = up_to(up_to(declaration, "="), "{");
  const Tokens head = up_to(declaration, "[");
  std::vector<Token> words;
  for (size_t i = 0; i < head.size(); ++i) {
    const bool is_scope = i + 1 < head.size() && head[i + 1] == "::";
    if (head[i].is_word() && !is_scope && !is_among(head[i].text, qualifiers)) words.push_back(head[i]);
  }
  const bool is_named =
      words.size() > 1 && !is_among(words.back().text, type_keywords) && head.back() == words.back().text;
  const std::string name(is_named ? words.back().text : "");
  if (is_named) words.pop_back();

  const auto is_keyword = [](const Token& word) { return is_among(word.text, type_keywords); };
  const auto is_mark = [](const Token& token) { return is_among(token.text, " < ( & : "); };
  Variable made;
  if (!words.empty() && depth < most_alias_depth && std::ranges::none_of(head, is_mark)) {
    if (std::ranges::all_of(words, is_keyword)) made = keyword_type(words);
    if (words.size() == 1 && !is_keyword(words[0])) made = read_named_type(words[0].text, depth + 1);
  }
  made.name = name;
  made.spelling = spelling_of(head.first(head.size() - (is_named ? 1 : 0)));
  made.is_const |= made.pointers == 0 && has_token(up_to(head, "*"), "const");
  made.pointers += std::ranges::count(head, "*", &Token::text);
  for (Tokens rest = declaration.subspan(head.size()); !rest.empty() && rest[0] == "[";) {
    const int64_t length =
        made.length.value_or(1) * std::min<int64_t>(integer(take_bracketed(rest)).value_or(0), 1 << 20);
    made.length = length <= 1 << 20 ? length : 0;
  }
  return made;
}

std::vector<Variable> TypeReader::read_all(Tokens declaration) const {
  std::vector<Variable> all;
  std::vector<Token> type;
  for (const Tokens declarator : split_list(declaration, ",")) {
    std::vector<Token> whole = type;
    whole.insert(whole.end(), declarator.begin(), declarator.end());
    all.push_back(read(whole));
    if (all.size() > 1) continue;
    const Tokens first = up_to(up_to(declarator, "*"), all[0].name);
    type.assign(first.begin(), first.end());
  }
  return all;
}

Variable TypeReader::read_named_type(std::string_view name, int depth) const {
  if (enums_.contains(name)) {
    Variable made = scalar_of(ElementType::I32);
    made.is_enum = true;
    return made;
  }
  if (Variable known = library_type(name); known.kind != Variable::Kind::Unknown) return known;
  const std::optional<Tokens> meaning = sole_meaning(name);
  return meaning ? read(*meaning, depth) : Variable();
}

std::optional<Tokens> TypeReader::sole_meaning(std::string_view alias) const {
  // Several meanings depend on conditions or scopes that are not followed here.
  const auto [first, last] = aliases_.equal_range(alias);
  const auto differs = [&, &first = first](const auto& other) {
    return spelling_of(other.second) != spelling_of(first->second);
  };
  return first == last || std::any_of(first, last, differs) ? std::nullopt : std::optional(first->second);
}

}  // namespace autotune::manifest
