#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace autotune::manifest {

/// A word, a number, a quoted literal, `::` or a single mark. Its text points into the source.
struct Token {
  std::string_view text;
  int64_t line = 0;
  bool starts_line = false;  // A line that ends in a backslash goes on.
  size_t file = 0;           // Set by `scan_sources`, like the next.
  size_t condition = 0;

  bool operator==(std::string_view other) const { return text == other; }
  bool is_word() const;
  bool is_number() const;
};

using Tokens = std::span<const Token>;

/// Leaves out comments. Any text will do, since only the compiler can reject a source.
std::vector<Token> tokens_of(std::string_view source);

bool has_token(Tokens tokens, std::string_view text);

/// Whether `word` is in a list that has a space before and after each entry.
bool is_among(std::string_view word, std::string_view list);

/// The tokens as C++, with a space between two words and after a comma.
std::string spelling_of(Tokens tokens);

/// Consumes the bracket that starts `rest` up to its match, and returns what is between the two.
Tokens take_bracketed(Tokens& rest);

/// Splits at the separators that are outside all brackets, and drops empty pieces.
std::vector<Tokens> split_list(Tokens list, std::string_view separator);

}  // namespace autotune::manifest
