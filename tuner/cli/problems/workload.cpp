#include "cli/problems/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>
#include <fstream>
#include <set>

#include "cli/format.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {
namespace {

using Cells = std::vector<std::string>;

constexpr int64_t most_workload_bytes = 4 << 20;
constexpr std::array<std::string_view, 3> required_columns{"m", "n", "k"};

[[noreturn]] void refuse_workload(const std::string& message) { throw Failure(Cause::BadInput, message); }

/// Comments become empty, so that every line keeps its number.
std::vector<std::string> read_lines(const std::string& path) {
  std::string text(most_workload_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file || file.read(text.data(), std::ssize(text)).bad()) refuse_workload(std::generic_category().message(errno));
  text.resize(static_cast<size_t>(file.gcount()));
  if (text.find('\0') != std::string::npos) refuse_workload("it is not UTF-8 text; save it as CSV in UTF-8");
  if (std::ssize(text) > most_workload_bytes) {
    refuse_workload(fmt::format("it is larger than {}; split it", format_bytes(most_workload_bytes)));
  }
  boost::erase_all(text, "\xEF\xBB\xBF");
  boost::replace_all(text, "\r\n", "\n");
  std::vector<std::string> lines;
  boost::split(lines, text, boost::is_any_of("\r\n"));
  for (std::string& line : lines) {
    if (line.starts_with('#')) line.clear();
  }
  return lines;
}

/// Trimmed, and without empty ones at the end.
Cells split_cells(const std::string& line, const char* separator) {
  using Splitter = boost::escaped_list_separator<char>;
  Cells cells;
  for (const std::string& cell : boost::tokenizer<Splitter>(line, Splitter("", separator, "\""))) {
    cells.push_back(boost::trim_copy(cell));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

Cells as_column_names(Cells cells) {
  for (std::string& cell : cells) {
    cell = lower_case(cell);
    std::ranges::replace_if(cell, boost::is_any_of("- "), '_');
  }
  return cells;
}

struct Header {
  const char* separator;
  Cells columns;
};

/// Nothing for a title, or whatever else stands above the header.
std::optional<Header> as_header(const std::string& line) {
  for (const char* separator : {",", ";", "\t"}) {
    const Cells columns = as_column_names(split_cells(line, separator));
    const auto is_there = [&](std::string_view name) { return std::ranges::count(columns, name) > 0; };
    if (std::ranges::all_of(required_columns, is_there)) return Header{separator, columns};
  }
  return std::nullopt;
}

bool is_ignored(const std::string& column) { return column.empty() || column.starts_with('_'); }

/// An unknown column is refused, because it may be meant to change the problem, as `transpose_b` would be.
void check_columns(const Cells& columns) {
  std::vector<std::string> known{"label"};
  known.insert(known.end(), Description::fields.begin(), Description::fields.end());
  for (const std::string& column : columns) {
    if (is_ignored(column)) continue;
    if (std::ranges::count(known, column) == 0) {
      refuse_workload(unknown_name("column", column, known) + " (a column whose name starts with _ is ignored)");
    }
    if (std::ranges::count(columns, column) > 1) refuse_workload(fmt::format("there are two columns '{}'", column));
    if (column.starts_with("align_") && std::ranges::count(columns, "align") > 0) {
      refuse_workload(fmt::format("keep only one of the columns 'align' and '{}'", column));
    }
  }
}

std::vector<Case> read_row(const std::string& text, size_t line, const Header& header, Description description) {
  if (std::ranges::count(text, '"') % 2 != 0) refuse_workload("a quote is not closed; keep each row on one line");
  Cells cells = split_cells(text, header.separator);
  // Files that were joined repeat their header.
  if (cells.empty() || as_column_names(cells) == header.columns) return {};
  if (cells.size() > header.columns.size()) {
    refuse_workload(fmt::format("it has {} cells, and the header only {}; a cell that holds '{}' needs quotes",
                                cells.size(), header.columns.size(), header.separator));
  }
  cells.resize(header.columns.size());

  std::string label;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string& column = header.columns[i];
    if (cells[i].empty()) {
      if (std::ranges::count(required_columns, column) > 0)
        refuse_workload(column + " is missing; every row needs m, n and k");
    } else if (column == "label") {
      label = cells[i];
    } else if (!is_ignored(column)) {
      description.set(column, cells[i]);
    }
  }
  // A spreadsheet's sums would pass for one very large problem.
  if (lower_case(label) == "total")
    refuse_workload("a row of totals is no problem to tune; delete it, or change its label");
  return cases_of(description, label, line);
}

}  // namespace

std::vector<Case> cases_of(const Description& description, const std::string& label, size_t line) {
  const std::vector<gemm::Gemm> problems = description.problems();
  std::vector<Case> cases;
  cases.reserve(problems.size());
  for (const gemm::Gemm& problem : problems) cases.push_back({problem, label, line, problems.size() > 1});
  return cases;
}

std::vector<Case> read_workload(const std::string& path, const Description& flags) {
  std::optional<Header> header;
  std::vector<Case> cases;
  std::set<std::pair<std::string, std::string>> seen;
  size_t line = 0;
  try {
    for (const std::string& text : read_lines(path)) {
      ++line;
      if (!header) {
        header = as_header(text);
        if (header) check_columns(header->columns);
        continue;
      }
      for (const Case& each : read_row(text, line, *header, flags.as_row_defaults())) {
        if (seen.emplace(each.label, format_problem(each.problem)).second) cases.push_back(each);
      }
    }
  } catch (const Failure& failure) {
    refuse_workload(fmt::format("{}{}: {}", path, line > 0 ? fmt::format(":{}", line) : "", failure.what()));
  }
  if (!header) {
    refuse_workload(
        path + ": it has no header. One line must name the columns m, n and k, between commas, semicolons or tabs");
  }
  if (cases.empty()) refuse_workload(path + ": it has no rows below its header");
  return cases;
}

}  // namespace autotune
