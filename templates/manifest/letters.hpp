// The letters of names and numbers, in C++ and in expressions alike. Unlike <cctype>, these ignore the locale.
#pragma once

namespace autotune {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

constexpr bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

}  // namespace autotune
