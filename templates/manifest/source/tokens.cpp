#include "manifest/source/tokens.hpp"

#include <algorithm>
#include <utility>

#include "manifest/letters.hpp"

namespace autotune::manifest {
namespace {

size_t length_through(std::string_view text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

/// The length of a comment or literal, which stops at `end` or at the end of its line unless a backslash comes first.
size_t length_on_line(std::string_view text, char end) {
  size_t at = 1;
  while (at < text.size() && text[at] != end && text[at] != '\n') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at < text.size() && text[at] != '\n' ? at + 1 : at, text.size());
}

size_t length_of_number(std::string_view text) {
  size_t at = 1;
  const auto is_exponent_sign = [&] {
    return (text[at] == '+' || text[at] == '-') && std::string_view("eEpP").find(text[at - 1]) != std::string::npos;
  };
  while (at < text.size() && (is_word_letter(text[at]) || text[at] == '.' || text[at] == '\'' || is_exponent_sign()))
    ++at;
  return at;
}

size_t length_of_token(std::string_view text) {
  if (text.starts_with("//")) return length_on_line(text, '\n');
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("R\"")) {
    const std::string_view delimiter = text.substr(2, std::min<size_t>(text.find('(') - 2, 16));
    return length_through(text, ")" + std::string(delimiter) + "\"", 2);
  }
  if (text[0] == '"' || text[0] == '\'') return length_on_line(text, text[0]);
  if (text.starts_with("::") || text.starts_with("\\\n")) return 2;
  if (Token{text}.is_number()) return length_of_number(text);
  return std::max<size_t>(static_cast<size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin()), 1);
}

/// Angle brackets count only outside the others, where they cannot be comparisons.
class Nesting {
 public:
  void pass(const Token& token) {
    if (token == "(" || token == "[" || token == "{") ++brackets_;
    if (token == ")" || token == "]" || token == "}") --brackets_;
    if (brackets_ == 0 && token == "<") ++angles_;
    if (brackets_ == 0 && token == ">" && angles_ > 0) --angles_;
    if (brackets_ == 0 && token == ";") angles_ = 0;
  }

  bool is_outside() const { return brackets_ <= 0 && angles_ == 0; }

 private:
  int brackets_ = 0;
  int angles_ = 0;
};

}  // namespace

bool Token::is_word() const { return !is_number() && std::ranges::all_of(text, is_word_letter); }

bool Token::is_number() const { return is_digit(text[text.size() > 1 && text[0] == '.' ? 1 : 0]); }

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  int64_t line = 1;
  for (bool starts_line = true; !source.empty();) {
    const std::string_view text = source.substr(0, length_of_token(source));
    const bool is_blank = std::isspace(static_cast<unsigned char>(text[0])) != 0 || text == "\\\n" ||
                          text.starts_with("//") || text.starts_with("/*");
    if (!is_blank) tokens.push_back({text, line, std::exchange(starts_line, false)});
    starts_line |= text == "\n";
    line += std::ranges::count(text, '\n');
    source.remove_prefix(text.size());
  }
  return tokens;
}

bool has_token(Tokens tokens, std::string_view text) { return std::ranges::count(tokens, text, &Token::text) > 0; }

bool is_among(std::string_view word, std::string_view list) {
  return list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

std::string spelling_of(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (text.ends_with(',') || (!text.empty() && is_word_letter(text.back()) && is_word_letter(token.text[0])))
      text += ' ';
    text += token.text;
  }
  return text;
}

Tokens take_bracketed(Tokens& rest) {
  Nesting nesting;
  for (size_t at = 0; at < rest.size(); ++at) {
    nesting.pass(rest[at]);
    if (at > 0 && nesting.is_outside()) return std::exchange(rest, rest.subspan(at + 1)).subspan(1, at - 1);
  }
  return rest = {};
}

std::vector<Tokens> split_list(Tokens list, std::string_view separator) {
  std::vector<Tokens> items;
  Nesting nesting;
  for (size_t start = 0, at = 0; at <= list.size(); ++at) {
    if (at < list.size()) nesting.pass(list[at]);
    if (at < list.size() && (list[at] != separator || !nesting.is_outside())) continue;
    if (at > start) items.push_back(list.subspan(start, at - start));
    start = at + 1;
  }
  return items;
}

}  // namespace autotune::manifest
