#include "manifest/read/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {

void Place::refuse(const std::string& cause) const { refuse_input(text() + ": " + cause); }

const std::string& Node::text() const {
  if (kind != Kind::Text) place.refuse(fmt::format("{} must be text in quotes", key));
  return scalar;
}

double Node::number() const {
  double value = NAN;
  if (kind == Kind::Integer || kind == Kind::Real) std::from_chars(scalar.data(), scalar.data() + scalar.size(), value);
  if (!std::isfinite(value)) place.refuse(fmt::format("{} must be a number", key));
  return value;
}

std::span<const Node> Node::list() const { return kind == Kind::List ? std::span(items) : std::span(this, 1); }

std::span<const Node> Node::table() const {
  if (kind != Kind::Table) place.refuse(fmt::format("{} must be a table of keys and values", key));
  return items;
}

const Node* Node::find(std::string_view name) const {
  const Node* found = nullptr;
  for (const Node& item : table()) {
    if (lower_case(item.key) != lower_case(name)) continue;
    if (found != nullptr) item.place.refuse(fmt::format("{} is given twice", name));
    found = &item;
  }
  return found;
}

const Node& Node::at(std::string_view name) const {
  const Node* found = find(name);
  if (found == nullptr) place.refuse(fmt::format("'{}' is missing{}", name, key.empty() ? "" : " from " + key));
  return *found;
}

std::span<const Node> Node::list_at(std::string_view name) const {
  const Node* found = find(name);
  return found != nullptr ? found->list() : std::span<const Node>();
}

bool Node::flag(std::string_view name) const {
  const Node* found = find(name);
  if (found != nullptr && found->kind != Kind::Boolean)
    found->place.refuse(fmt::format("{} must be true or false", name));
  return found != nullptr && found->scalar == "1";
}

void Node::allow_only(std::initializer_list<std::string_view> names) const {
  for (const Node& item : table()) {
    if (std::ranges::count(names, lower_case(item.key), lower_case) > 0) continue;
    item.place.refuse(unknown_name("key", item.key, std::vector<std::string>(names.begin(), names.end())));
  }
}

size_t Node::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, lower_case(text()), lower_case);
  if (found == names.end())
    place.refuse(unknown_name(key, scalar, std::vector<std::string>(names.begin(), names.end())));
  return static_cast<size_t>(found - names.begin());
}

std::string Node::dump() const {
  std::vector<std::string> inner;
  std::ranges::transform(items, std::back_inserter(inner), &Node::dump);
  if (kind == Kind::Table) std::ranges::sort(inner);
  const std::string name = lower_case(key);
  return fmt::format("{}={}({})", name, name == "type" || name == "access" ? lower_case(scalar) : scalar,
                     fmt::join(inner, ""));
}

}  // namespace autotune::manifest
