// Reads simple C++ types from a source's text. Only the compiler knows a struct's layout, so none is read here.
#pragma once

#include <map>
#include <optional>

#include "core/element.hpp"
#include "manifest/source/scan.hpp"

namespace autotune::manifest {

struct Variable {
  enum class Kind : uint8_t { Unknown, Scalar, Vector, Struct, Texture, TensorMap };

  std::string name;      // Empty if it has none.
  std::string spelling;  // Of its type, as in the source.
  Kind kind = Kind::Unknown;
  std::string vector_name;
  ElementType element = ElementType::F32;  // Of a scalar or a vector.
  std::vector<Variable> fields;
  int64_t bytes = 0;  // Like the members above, this describes the type without its pointers and extents.
  int64_t alignment = 1;
  int64_t pointers = 0;
  std::optional<int64_t> length;  // Of an array: the product of its extents, or 0 if that is not known.
  std::optional<int64_t> offset;  // Of a field.
  bool is_enum = false;
  bool is_const = false;  // Of what a pointer points to.

  /// The element type that all of its bytes have, if there is one.
  std::optional<ElementType> only_element() const;
};

/// A kernel's types, as the compiler tells them.
struct CompiledTypes {
  std::vector<Variable> parameters;
  std::vector<Variable> constants;  // Named as in the source.
};

class TypeReader {
 public:
  /// The scan must outlive the reader.
  explicit TypeReader(const SourceScan& scan);

  /// Gives a template's type parameter its argument.
  void bind(std::string_view name, Tokens type);

  /// Reads a declaration of one variable, as in `const real* __restrict__ x`, or a type alone.
  Variable read(Tokens declaration) const { return read(declaration, 0); }

  /// Reads `float x, *y`.
  std::vector<Variable> read_all(Tokens declaration) const;

  /// Whether it is a built-in type, or one that the source defines.
  bool is_known(Tokens type) const;

  /// What a typedef or a macro stands for, or else the type itself.
  Tokens without_alias(Tokens type) const;

  /// Spells a template argument for the global scope.
  std::string with_namespaces(Tokens argument) const;

  /// An integer literal, or a macro or constant that has one as its only value.
  std::optional<int64_t> integer(Tokens expression) const;

 private:
  void find_alias(Tokens rest);
  void find_struct(Tokens rest, bool is_typedef);
  Variable read(Tokens declaration, int depth) const;
  Variable read_named_type(std::string_view name, int depth) const;
  std::optional<Tokens> sole_meaning(std::string_view alias) const;
  std::string namespaces_of(const Token& use) const;

  const SourceScan& scan_;
  std::multimap<std::string_view, Tokens> aliases_;
  std::multimap<std::string_view, const Token*> declared_;  // Every class, enum and enumerator.
  std::set<std::string_view> enums_;
};

}  // namespace autotune::manifest
