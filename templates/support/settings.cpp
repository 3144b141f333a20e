#include "support/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

template <class T>
const T& value_as(const Settings& settings, std::string_view name) {
  if (const T* value = std::get_if<T>(find_value(settings, name))) return *value;
  refuse_input(fmt::format("'{}' has no usable value for {}", to_text(settings), name));
}

}  // namespace

Value parse_value(std::string_view text) {
  if (const auto number = parse_integer(text)) return *number;
  return std::string(text);
}

std::string to_text(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  return std::get<std::string>(value);
}

Settings parse_settings(std::string_view text) {
  Settings settings;
  // A first call parses every stored winner's sizes, so this allocates once.
  settings.reserve(static_cast<size_t>(std::ranges::count(text, '=')));
  for (const auto range : std::views::split(text, ' ')) {
    const std::string_view piece(range.begin(), range.end());
    if (piece.empty()) continue;
    const size_t equals = piece.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : piece.substr(equals + 1);
    settings.push_back({std::string(piece.substr(0, equals)), parse_value(value)});
  }
  return settings;
}

std::string to_text(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings)
    text.append(text.empty() ? "" : " ").append(name).append("=").append(to_text(value));
  return text;
}

const Value* find_value(const Settings& settings, std::string_view name) {
  for (const Setting& setting : settings) {
    // A search does this millions of times, and names of one length mostly differ at their ends.
    if (setting.name.size() != name.size() || (!name.empty() && setting.name.back() != name.back())) continue;
    if (setting.name == name) return &setting.value;
  }
  return nullptr;
}

void set_value(Settings& settings, std::string_view name, Value value) {
  *const_cast<Value*>(find_value(settings, name)) = std::move(value);
}

std::vector<int64_t> numbers_in(const Settings& settings) {
  std::vector<int64_t> numbers;
  for (const Setting& setting : settings) numbers.push_back(std::get<int64_t>(setting.value));
  return numbers;
}

int64_t integer(const Settings& settings, std::string_view name) { return value_as<int64_t>(settings, name); }

const std::string& word(const Settings& settings, std::string_view name) {
  return value_as<std::string>(settings, name);
}

}  // namespace autotune
