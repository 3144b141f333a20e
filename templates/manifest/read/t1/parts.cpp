#include "manifest/read/t1/parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune::manifest {

bool T1Findings::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::BadInput) throw;
    if (std::ranges::count(problems_, failure.what()) == 0) problems_.emplace_back(failure.what());
    return false;
  }
}

void T1Findings::read_only(const Node& table, std::initializer_list<std::string_view> keys) {
  for (const Node& item : table.table()) {
    const std::string key = lower_case(item.key);
    if (std::ranges::count(keys, key, lower_case) > 0) continue;
    const auto* meant = std::ranges::find_if(keys, [&](std::string_view known) {
      return edit_distance(key, lower_case(known)) <= std::min<size_t>(2, key.size() / 4) &&
             table.find(known) == nullptr;
    });
    if (meant == keys.end()) {
      pass_over(item);
    } else {
      problems_.push_back(fmt::format("{}: unknown key '{}'; did you mean '{}'?", item.place.text(), item.key, *meant));
    }
  }
}

void T1Findings::pass_over(const Node& node) {
  if (node.kind != Node::Kind::Null && std::ranges::count(passed_over_, node.key) == 0)
    passed_over_.push_back(node.key);
}

std::vector<std::string> T1Findings::finish(const std::string& file) const {
  if (problems_.size() == 1) refuse_input(problems_[0]);
  if (!problems_.empty())
    refuse_input(fmt::format("{} has {} problems:\n  {}", file, problems_.size(), fmt::join(problems_, "\n  ")));
  std::vector<std::string> notes = remarks_;
  if (!passed_over_.empty()) notes.push_back(fmt::format("{}: ignoring {}", file, fmt::join(passed_over_, ", ")));
  return notes;
}

const Node* given(const Node& table, std::string_view key) {
  const Node* node = table.find(key);
  return node != nullptr && node->kind != Node::Kind::Null ? node : nullptr;
}

std::string choice_at(const Node& table, const char* key, std::initializer_list<std::string_view> values,
                      std::string_view advice) {
  const Node* node = given(table, key);
  if (node == nullptr) return {};
  if (std::ranges::count(values, lower_case(node->scalar), lower_case) == 0)
    node->place.refuse(fmt::format("{} '{}' is not supported; {}", key, node->scalar, advice));
  return lower_case(node->scalar);
}

Node renamed(std::string key, Node node) {
  node.key = std::move(key);
  for (Node& item : node.items) item.key = node.kind == Node::Kind::List ? node.key : item.key;
  return node;
}

Node text_node(std::string key, const Node& origin, std::string text) {
  return {Node::Kind::Text, std::move(key), origin.place, std::move(text)};
}

Node list_node(std::string key, const Node& origin) { return {Node::Kind::List, std::move(key), origin.place}; }
Node table_node(std::string key, const Node& origin) { return {Node::Kind::Table, std::move(key), origin.place}; }

}  // namespace autotune::manifest
