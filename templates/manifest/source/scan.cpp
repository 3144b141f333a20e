#include "manifest/source/scan.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "support/text.hpp"

namespace autotune::manifest {
namespace {

constexpr std::string_view built_in_types =
    " int unsigned long short char bool float double auto size_t uint dim3 int8_t int16_t int32_t int64_t uint8_t"
    " uint16_t uint32_t uint64_t ";
constexpr size_t most_include_depth = 200;

/// Follows the directives, and collects the other tokens.
class DirectiveScanner {
 public:
  DirectiveScanner(std::span<const SourceFile> files, SourceScan& scan) : files_(files), scan_(scan) {}

  void read_all(std::string_view given) {
    read_text(given, 0, 0);
    for (const Definition& macro : scan_.definitions) scan_.given_macros.insert(macro.name.text);
    read(0, 0);
  }

 private:
  void read(size_t file, size_t depth) {
    if (depth <= most_include_depth && seen_.insert(file).second) read_text(files_[file].text, file, depth);
  }

  void read_text(std::string_view text, size_t file, size_t depth) {
    std::vector<Token> all = tokens_of(text);
    for (Token& token : all) token.file = file;
    for (auto start = all.begin(); start != all.end();) {
      const auto end = std::find_if(start + 1, all.end(), [](const Token& token) { return token.starts_line; });
      for (Token& token : std::span(start, end)) token.condition = groups_.empty() ? 0 : groups_.back().condition;
      const Tokens line(start, end);
      if (line[0] != "#") {
        if (!is_dead()) scan_.tokens.insert(scan_.tokens.end(), start, end);
      } else if (line.size() > 2 && line[1] == "include") {
        const std::string_view name = line[2].text.substr(1, line[2].text.size() - 2);
        const auto included = std::ranges::find(files_, name, &SourceFile::name);
        if (included != files_.end() && !is_dead()) read(static_cast<size_t>(included - files_.begin()), depth + 1);
      } else if (line.size() > 1) {
        follow(line[1].text, line.subspan(2), is_include_guard(line, Tokens(end, all.end())));
      }
      start = end;
    }
  }

  /// An #if with its #elif and #else branches.
  struct Group {
    size_t condition = 0;
    bool is_dead = false;   // In a branch that is never compiled.
    bool is_taken = false;  // A branch so far is always compiled.
    bool is_known = false;  // Only such branches have come so far, so the group is no condition.
    bool has_else = false;
    size_t branch_start = 0;                        // In the scan's tokens.
    bool has_odd_braces = false;                    // A branch so far opens or closes a scope.
    std::set<std::string_view> absent;              // As in SourceScan, for the branches that are yet to come.
    std::vector<std::vector<size_t>> branches{{}};  // The macros that each is sure to define.
  };

  /// An `#ifndef NAME` whose next line is `#define NAME`, without a value.
  static bool is_include_guard(Tokens line, Tokens next) {
    return line.size() == 3 && line[1] == "ifndef" && next.size() > 3 && next[1] == "define" &&
           next[2] == line[2].text && next[3].starts_line;
  }

  bool is_dead() const { return std::ranges::any_of(groups_, &Group::is_dead); }

  void follow(std::string_view directive, Tokens rest, bool is_guard) {
    if (directive.starts_with("if")) {
      open(directive, rest, is_guard);
    } else if (directive.starts_with("el") && !groups_.empty()) {
      branch(directive, rest);
    } else if (directive == "endif" && !groups_.empty()) {
      close();
    } else if ((directive == "define" || directive == "undef") && !rest.empty() && !is_dead()) {
      const auto kind = directive == "define" ? Definition::Kind::Macro : Definition::Kind::Undefinition;
      scan_.definitions.push_back({kind, rest[0], {rest.begin() + 1, rest.end()}});
      if (kind == Definition::Kind::Macro) settle(scan_.definitions.size() - 1);
      if (kind == Definition::Kind::Macro && rest[0].condition == 0) always_defined_.insert(rest[0].text);
      if (kind == Definition::Kind::Undefinition) always_defined_.erase(rest[0].text);
    }
  }

  /// The outcome is known only for the few tests that neither a config nor an option can change.
  std::optional<bool> outcome_of(const std::string& test) const {
    if (test == "if 0" || test == "if 1") return test == "if 1";
    const std::vector<std::string> words = split(test, " ()");
    const bool asks_if_defined = words.size() == 2 ? words[0] == "ifdef" : words.size() == 3 && words[1] == "defined";
    const bool is_ifndef = words.size() == 2 && words[0] == "ifndef";
    if ((is_ifndef || (words.size() == 3 && words[0] == "if" && words[1] == "!defined")) &&
        scan_.given_macros.contains(words.back()))
      return false;
    return asks_if_defined && always_defined_.contains(words.back()) ? std::optional(true) : std::nullopt;
  }

  void open(std::string_view directive, Tokens test, bool is_guard) {
    const std::optional<bool> holds = is_guard ? true : outcome_of(std::string(directive) + " " + spelling_of(test));
    groups_.push_back(
        {groups_.empty() ? 0 : groups_.back().condition, holds == false, holds == true, holds.has_value()});
    groups_.back().branch_start = scan_.tokens.size();
    groups_.back().absent = scan_.absent[groups_.back().condition];
    if (!groups_.back().is_known) add_test(directive, test);
  }

  /// Several branches may each open the same scope, as with two forms of a loop's head. Only the first one's unmatched
  /// braces are kept, or else all that follows would seem to be inside that scope.
  void end_branch() {
    Group& group = groups_.back();
    std::vector<Token>& tokens = scan_.tokens;
    std::vector<size_t> unmatched;
    for (size_t i = group.branch_start; i < tokens.size(); ++i) {
      if (tokens[i] == "}" && !unmatched.empty() && tokens[unmatched.back()] == "{") {
        unmatched.pop_back();
      } else if (tokens[i] == "{" || tokens[i] == "}") {
        unmatched.push_back(i);
      }
    }
    if (!unmatched.empty() && std::exchange(group.has_odd_braces, true)) {
      for (; !unmatched.empty(); unmatched.pop_back())
        tokens.erase(tokens.begin() + static_cast<int64_t>(unmatched.back()));
    }
    group.branch_start = tokens.size();
  }

  void branch(std::string_view directive, Tokens test) {
    end_branch();
    Group& group = groups_.back();
    group.is_dead = group.is_taken;
    group.has_else = directive == "else";
    group.is_known &= group.is_taken || group.has_else;
    if (!group.is_known) group.branches.emplace_back();
    if (!group.is_known) add_test(directive, test);
  }

  void add_test(std::string_view directive, Tokens test) {
    std::set<std::string_view> words = scan_.conditions[groups_.back().condition];
    for (const Token& token : test) words.insert(token.text);
    groups_.back().condition = scan_.conditions.size();
    scan_.conditions.push_back(std::move(words));
    if (directive.ends_with("if")) scan_.tests.emplace_back(test.begin(), test.end());

    scan_.absent.push_back(groups_.back().absent);
    if (std::ranges::any_of(test, [](const Token& token) { return is_among(token.text, " = < > "); })) return;
    bool is_negated = directive.ends_with("ndef");
    for (const Token& token : test) {
      if (token == "!") is_negated = true;
      if (!token.is_word() || token == "defined") continue;
      (std::exchange(is_negated, false) ? scan_.absent.back() : groups_.back().absent).insert(token.text);
    }
  }

  void close() {
    end_branch();
    const Group group = std::move(groups_.back());
    groups_.pop_back();
    if (!group.is_known && !group.has_else) return;
    for (const std::vector<size_t>& own : group.branches) {
      for (const size_t macro : own) {
        const auto has_it = [&](const std::vector<size_t>& other) {
          return std::ranges::count(other, name_of(macro), [&](size_t each) { return name_of(each); }) > 0;
        };
        if (group.is_known || std::ranges::all_of(group.branches, has_it)) settle(macro);
      }
    }
  }

  std::string_view name_of(size_t macro) const { return scan_.definitions[macro].name.text; }

  void settle(size_t macro) {
    if (groups_.empty()) {
      scan_.definitions[macro].is_certain = true;
    } else {
      groups_.back().branches.back().push_back(macro);
    }
  }

  std::span<const SourceFile> files_;
  SourceScan& scan_;
  std::set<size_t> seen_;
  std::set<std::string_view> always_defined_{"__CUDACC__", "__cplusplus"};
  std::vector<Group> groups_;
};

/// The value in `= 4 * 32;` or `{128}`, if it is made of literals.
std::optional<Tokens> literal_value(Tokens rest) {
  if (rest.empty() || (rest[0] != "=" && rest[0] != "{")) return std::nullopt;
  const auto end = std::find_if(rest.begin() + 1, rest.end(), [](const Token& token) {
    return !token.is_number() && !is_among(token.text, " ( ) + - * / < > true false ");
  });
  if (end == rest.begin() + 1 || end == rest.end() || !is_among(end->text, " ; , } ")) return std::nullopt;
  return Tokens(rest.begin() + 1, end);
}

void find_declared_names(SourceScan& scan) {
  using Kind = Definition::Kind;
  const Tokens tokens = scan.tokens;
  std::string_view keyword;  // The const, constexpr or enum of this statement.
  int depth = 0;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    depth = token == "(" ? depth + 1 : token == ")" ? std::max(depth - 1, 0) : depth;
    if (depth == 0 && (token == "const" || token == "constexpr" || token == "enum")) keyword = token.text;
    if (token == ";" || token == "}" || (token == "{" && keyword != "enum")) keyword = {};
    if (i == 0 || !token.is_word()) continue;

    const Token& before = tokens[i - 1];
    const bool may_be_constant = !keyword.empty() && depth == 0 && (before.is_word() || before == "," || before == "{");
    if (const auto value = may_be_constant ? literal_value(tokens.subspan(i + 1)) : std::nullopt) {
      scan.definitions.push_back({Kind::Constant, token, {value->begin(), value->end()}, token.condition == 0});
    } else if (before == "class" || before == "typename") {
      if (is_among(tokens[i + 1].text, " , > = "))
        scan.definitions.push_back({Kind::Type, token, {}, token.condition == 0});
    } else if (before.is_word() && is_among(before.text, built_in_types) && !is_among(token.text, built_in_types)) {
      scan.definitions.push_back({Kind::Variable, token, {}, token.condition == 0});
    }
  }
}

}  // namespace

bool SourceScan::is_tested(std::string_view word) const {
  return std::ranges::any_of(conditions, [&](const auto& words) { return words.contains(word); });
}

SourceScan scan_sources(std::span<const SourceFile> files, std::string_view given) {
  SourceScan scan;
  DirectiveScanner(files, scan).read_all(given);
  find_declared_names(scan);
  return scan;
}

}  // namespace autotune::manifest
