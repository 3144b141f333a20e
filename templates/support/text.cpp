#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

#include "support/failure.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace autotune {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return pieces;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string c_string(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '"' || letter == '\\' || letter == '\n'; }, '\'');
  return '"' + text + '"';
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

std::string unknown_name(std::string_view kind, std::string_view name, std::span<const std::string> choices) {
  const auto distance = [&](const std::string& choice) { return edit_distance(name, choice); };
  const auto count_at = [&](size_t edits) {
    return std::count_if(choices.begin(), choices.end(), [&](const auto& choice) { return distance(choice) == edits; });
  };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  if (nearest != choices.end() && distance(*nearest) <= name.size() / 3 && count_at(distance(*nearest)) == 1) {
    return fmt::format("unknown {} '{}'; did you mean '{}'?", kind, name, *nearest);
  }
  return fmt::format("unknown {} '{}'; choose from {}", kind, name, fmt::join(choices, ", "));
}

size_t index_of_name(std::string_view kind, std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(name));
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  refuse_input(unknown_name(kind, name, std::vector<std::string>(names.begin(), names.end())));
}

std::string hash_text(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace autotune
