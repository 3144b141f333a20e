#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace autotune::manifest {

struct Place {
  std::string file;
  int64_t line = 0;

  std::string text() const { return file + ":" + std::to_string(line); }

  /// Throws a BadInput failure that starts with the place.
  [[noreturn]] void refuse(const std::string& cause) const;
};

/// A TOML or JSON value. Accessors throw, naming the node's place, if it has the wrong kind.
struct Node {
  enum class Kind : uint8_t { Null, Boolean, Integer, Real, Text, List, Table };

  static constexpr int most_depth = 16;

  Kind kind = Kind::Null;
  std::string key;  // List items inherit the list's key.
  Place place;
  std::string scalar;       // Numbers as Python would read them, and booleans as 1 and 0.
  std::vector<Node> items;  // In the file's order.

  const std::string& text() const;
  double number() const;

  /// One value alone counts as a list of it.
  std::span<const Node> list() const;
  std::span<const Node> table() const;

  const Node* find(std::string_view name) const;
  const Node& at(std::string_view name) const;
  std::span<const Node> list_at(std::string_view name) const;  // Empty if it is missing.
  bool flag(std::string_view name) const;                      // False if it is missing.

  /// Refuses any other key, with a suggestion.
  void allow_only(std::initializer_list<std::string_view> names) const;

  /// The index of its text among the names, in any letter case.
  size_t choice(std::span<const std::string_view> names) const;

  /// A canonical form for hashing, independent of places and key order.
  std::string dump() const;
};

Node parse_toml(const std::string& text, const std::string& file);
Node parse_json(const std::string& text, const std::string& file);

}  // namespace autotune::manifest
