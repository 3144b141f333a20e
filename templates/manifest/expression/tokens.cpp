#include "manifest/expression/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "manifest/expression/limits.hpp"
#include "manifest/letters.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::expression {
namespace {

constexpr auto keywords = std::to_array<std::string_view>({"and", "else", "for", "if", "in", "not", "or"});
constexpr auto symbol_pairs =
    std::to_array<std::string_view>({"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", ":="});
constexpr std::string_view single_symbols = "+-*/%~&|^<>()[],!?=:.{#";

struct Unsupported {
  std::string_view text;
  std::string_view advice;
};

constexpr auto unsupported_tokens = std::to_array<Unsupported>({
    {"&&", "write 'and'"},
    {"||", "write 'or'"},
    {"!", "write 'not'"},
    {"?", "write 'a if condition else b'"},
    {"=", "to compare, write '=='"},
    {"is", "to compare, write '=='"},
    {":=", "an expression cannot assign"},
    {":", "there are no slices"},
    {".", "values have no attributes"},
    {"{", "there are no sets or dictionaries, so write a list"},
    {"#", "an expression has no comments"},
    {"lambda", "an expression cannot define functions"},
    {"None", "a value is a number, a string or a list"},
});

bool is_printable(char letter) { return letter >= ' ' && letter <= '~'; }

size_t end_of_word(std::string_view text, size_t at) {
  while (at < text.size() && is_word_letter(text[at])) ++at;
  return at;
}

int base_of(std::string_view number) {
  const std::string prefix = lower_case(number.substr(0, 2));
  return prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 10;
}

/// Takes in any letters that follow, so that `1.0f` is refused as a whole.
size_t end_of_number(std::string_view text) {
  size_t end = end_of_word(text, 0);
  if (base_of(text) != 10) return end;
  if (text.substr(end).starts_with('.')) end = end_of_word(text, end + 1);
  const bool has_sign = end < text.size() && (text[end] == '+' || text[end] == '-');
  return has_sign && (text[end - 1] == 'e' || text[end - 1] == 'E') ? end_of_word(text, end + 1) : end;
}

Datum read_number(std::string_view text) {
  const int base = base_of(text);
  const auto refuse_form = [&] { refuse_input(fmt::format("{} is not a number", quote_token(text))); };
  const auto may_flank_underscore = [&](size_t i) {
    return i < text.size() && (base == 10 ? is_digit(text[i]) : text[i] != '_');
  };
  std::string digits;
  for (size_t i = base == 10 ? 0 : 2; i < text.size(); ++i) {
    if (text[i] != '_') {
      digits += text[i];
    } else if (!may_flank_underscore(i - 1) || !may_flank_underscore(i + 1)) {
      refuse_form();
    }
  }
  const char* const end = digits.data() + digits.size();
  const auto check = [&](std::from_chars_result result, std::string_view room) {
    if (result.ptr != end || result.ec == std::errc::invalid_argument) refuse_form();
    if (result.ec != std::errc()) refuse_input(fmt::format("{} does not fit {}", quote_token(text), room));
  };
  if (base == 10 && digits.find_first_of(".eE") != std::string::npos) {
    double real = 0;
    check(std::from_chars(digits.data(), end, real), "a float");
    return real;
  }
  int64_t integer = 0;
  check(std::from_chars(digits.data(), end, integer, base), "64 bits");
  if (base == 10 && digits[0] == '0' && integer != 0) {
    refuse_input(fmt::format("{} has a leading zero; drop it, or write '0o' for octal", quote_token(text)));
  }
  return integer;
}

Token read_string(std::string_view rest, size_t column) {
  const size_t end = rest.find(rest[0], 1);
  const std::string_view content = rest.substr(1, end - 1);
  if (std::ranges::any_of(content, [](char letter) { return letter == '\\' || static_cast<uint8_t>(letter) < ' '; })) {
    refuse_input(fmt::format("the string at column {} holds a backslash or a control character", column));
  }
  if (end == std::string_view::npos) refuse_input(fmt::format("the string at column {} is not closed", column));
  return {Token::Kind::Literal, rest.substr(0, end + 1), column, std::make_shared<const std::string>(content)};
}

Token read_word(std::string_view rest, size_t column) {
  constexpr std::string_view module = "math.";
  const std::string_view word = rest.substr(0, end_of_word(rest, rest.starts_with(module) ? module.size() : 0));
  if (word.size() > max_name_bytes) {
    refuse_input(fmt::format("the name at column {} is longer than {} bytes", column, max_name_bytes));
  }
  if (word == "True" || word == "true") return {Token::Kind::Literal, word, column, int64_t{1}};
  if (word == "False" || word == "false") return {Token::Kind::Literal, word, column, int64_t{0}};
  return {std::ranges::count(keywords, word) != 0 ? Token::Kind::Symbol : Token::Kind::Name, word, column, {}};
}

Token read_token(std::string_view rest, size_t column) {
  const char first = rest[0];
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    const std::string_view number = rest.substr(0, end_of_number(rest));
    return {Token::Kind::Literal, number, column, read_number(number)};
  }
  if (is_word_letter(first)) return read_word(rest, column);
  if (first == '\'' || first == '"') return read_string(rest, column);
  if (std::ranges::count(symbol_pairs, rest.substr(0, 2)) != 0)
    return {Token::Kind::Symbol, rest.substr(0, 2), column, {}};
  if (single_symbols.find(first) != std::string_view::npos) return {Token::Kind::Symbol, rest.substr(0, 1), column, {}};
  if (is_printable(first)) refuse_input(fmt::format("unexpected '{}' at column {}", first, column));
  refuse_input(fmt::format("unexpected byte {:#04x} at column {}", static_cast<uint8_t>(first), column));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  if (text.size() > max_text_bytes) refuse_input(fmt::format("the expression is longer than {} bytes", max_text_bytes));
  std::vector<Token> tokens;
  for (size_t at = 0; (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const Token& token = tokens.emplace_back(read_token(text.substr(at), at + 1));
    const auto refused = std::ranges::find(unsupported_tokens, token.text, &Unsupported::text);
    if (refused != unsupported_tokens.end()) {
      refuse_input(fmt::format("'{}' at column {} is not supported; {}", token.text, token.column, refused->advice));
    }
    at += token.text.size();
  }
  tokens.push_back({Token::Kind::End, {}, text.size() + 1, {}});
  return tokens;
}

std::string quote_token(std::string_view text) {
  constexpr size_t most_shown = 40;
  return fmt::format("'{}{}'", text.substr(0, most_shown), text.size() > most_shown ? "..." : "");
}

}  // namespace autotune::expression
