#include "compile/ptx_text.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::string_view ptx_separators = " \t\n(),;[]{}+=";

/// The name of the function or external variable that starts on this line, or nothing.
std::string declared_on(std::string_view line) {
  if (!line.starts_with('.')) return {};
  const std::vector<std::string> words = split(line.substr(0, line.find('[')), ptx_separators);
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return has(".entry") || has(".func") || has(".extern") ? words.back() : "";
}

/// Up to the end of the line that has the declaration's semicolon, or its body's last brace.
size_t length_of_declaration(std::string_view ptx) {
  size_t at = ptx.find_first_of(";{");
  for (int depth = 0; at < ptx.size() && (depth > 0 || ptx[at] == '{'); at = ptx.find_first_of("{}", at + 1)) {
    depth += ptx[at] == '{' ? 1 : -1;
    if (depth == 0) break;
  }
  return std::min(ptx.find('\n', at), ptx.size() - 1) + 1;
}

}  // namespace

std::string take_pointer(std::string& ptx, const std::string& variable) {
  const size_t at = ptx.find(" " + variable + " = ");
  if (at == std::string::npos) return {};
  const size_t line = ptx.rfind('\n', at) + 1;
  const size_t end = ptx.find('\n', at);
  std::string name = split(std::string_view(ptx).substr(at, end - at), ptx_separators).back();
  ptx.erase(line, end - line);
  return name;
}

std::string without_unreachable(std::string_view ptx, std::span<const std::string> symbols) {
  std::vector<std::pair<std::string, std::string_view>> pieces;  // Those without a name always stay.
  while (!ptx.empty()) {
    const size_t line = std::min(ptx.find('\n'), ptx.size() - 1) + 1;
    const std::string name = declared_on(ptx.substr(0, line));
    pieces.emplace_back(name, ptx.substr(0, name.empty() ? line : length_of_declaration(ptx)));
    ptx.remove_prefix(pieces.back().second.size());
  }
  const std::multimap<std::string, std::string_view> by_name(pieces.begin(), pieces.end());
  std::set<std::string> reached;
  std::vector<std::string> pending(symbols.begin(), symbols.end());
  for (pending.emplace_back(); !pending.empty();) {
    const auto [name, is_new] = reached.insert(std::move(pending.back()));
    pending.pop_back();
    for (auto [piece, end] = by_name.equal_range(*name); is_new && piece != end; ++piece) {
      if (!piece->second.starts_with("\t//"))
        std::ranges::move(split(piece->second, ptx_separators), std::back_inserter(pending));
    }
  }
  std::string kept;
  for (const auto& [name, text] : pieces) kept += reached.contains(name) ? text : "";
  return kept;
}

}  // namespace autotune
