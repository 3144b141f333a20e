// Reads a user's sources without expanding macros or evaluating conditions.
#pragma once

#include <set>

#include "core/kernel.hpp"
#include "manifest/source/tokens.hpp"

namespace autotune::manifest {

/// A place where the source gives a name a meaning of its own.
struct Definition {
  enum class Kind : uint8_t {
    Macro,
    Undefinition,
    Constant,  // A const or constexpr variable or an enumerator, whose value is made of literals.
    Variable,  // Any other variable, parameter or function of a built-in type.
    Type       // A template's type parameter, or a class.
  };

  Kind kind = Kind::Macro;
  Token name;
  std::vector<Token> value;  // A function-like macro's starts with its parameters.
  bool is_certain = false;   // Whatever the conditions, this or another branch's definition of the name is compiled.
};

struct SourceScan {
  std::vector<Token> tokens;  // Without directives, and with each included file in its place.
  std::vector<Definition> definitions;
  std::set<std::string_view> given_macros;  // The macros that the build's options define.
  /// For each `Token::condition`, the words of the #if groups around the token. The first is empty.
  std::vector<std::set<std::string_view>> conditions{{}};
  /// For each `Token::condition` likewise, the macros whose absence those groups ask for, as #ifndef does.
  std::vector<std::set<std::string_view>> absent{{}};
  std::vector<std::vector<Token>> tests;  // The expressions of #if and #elif.

  bool is_guarded_by(const Token& token, std::string_view word) const {
    return conditions[token.condition].contains(word);
  }
  bool is_tested(std::string_view word) const;
};

/// The files are those of `gather_sources`. `given` has a #define line for each macro of the build's options. Both must
/// outlive the scan.
SourceScan scan_sources(std::span<const SourceFile> files, std::string_view given = {});

}  // namespace autotune::manifest
