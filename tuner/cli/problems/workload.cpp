#include "cli/problems/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/recording.hpp"
#include "cli/format.hpp"
#include "cli/problems/csv.hpp"
#include "core/failure.hpp"
#include "core/text.hpp"

namespace autotune {
namespace {

constexpr size_t most_cases = 250'000;

const CsvFormat& workload_format() {
  static const CsvFormat format{{"m", "n", "k"}, most_workload_bytes};
  return format;
}

/// An unknown column is refused, because it may be meant to change the problem, as `transpose_b` would be.
void check_columns(const CsvHeader& header) {
  std::vector<std::string> known{"label", "calls"};
  known.insert(known.end(), Description::fields.begin(), Description::fields.end());
  for (size_t i = 0; i < header.columns.size(); ++i) {
    const std::string& column = header.columns[i];
    if (!header.is_ignored(i) && std::ranges::count(known, column) == 0) {
      refuse_input(unknown_name("column", column, known) + " (a column whose name starts with _ is ignored)");
    }
    if (column.starts_with("align_") && std::ranges::count(header.columns, "align") > 0) {
      refuse_input(fmt::format("keep only one of the columns 'align' and '{}'", column));
    }
  }
}

std::vector<Case> read_row(const CsvHeader& header, const Cells& cells, size_t line, Description description) {
  std::string label;
  int64_t calls = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string& column = header.columns[i];
    if (cells[i].empty()) {
      if (std::ranges::count(workload_format().required_columns, column) > 0)
        refuse_input(column + " is missing; every row needs m, n and k");
    } else if (column == "label") {
      label = cells[i];
    } else if (column == "calls") {
      calls = parse_integer(cells[i]).value_or(-1);
      if (calls < 0) refuse_input(fmt::format("calls is '{}'; it must be a whole number, in plain digits", cells[i]));
    } else if (!header.is_ignored(i)) {
      description.set(column, cells[i]);
    }
  }
  refuse_if_totals(label);
  std::vector<Case> cases = cases_of(description, label, line);
  for (Case& each : cases) each.calls = static_cast<double>(calls);
  return cases;
}

}  // namespace

std::vector<Case> cases_of(const Description& description, const std::string& label, size_t line) {
  const std::vector<gemm::Gemm> problems = description.problems();
  std::vector<Case> cases;
  cases.reserve(problems.size());
  for (const gemm::Gemm& problem : problems) cases.push_back({problem, label, line, description.has_both_maths()});
  return cases;
}

std::vector<Case> read_workload(const std::string& path, const Description& flags) {
  std::vector<Case> cases;
  struct Seen {
    size_t first_case;
    std::set<std::string> labels;
  };
  std::map<std::string, Seen> by_problem;
  read_csv(path, workload_format(), check_columns, [&](const CsvHeader& header, const Cells& cells, size_t line) {
    for (Case& each : read_row(header, cells, line, flags.as_row_defaults())) {
      const auto [seen, is_new] = by_problem.try_emplace(format_problem(each.problem), Seen{cases.size(), {}});
      each.is_repeat = !is_new;
      if (each.is_repeat) cases[seen->second.first_case].calls += each.calls;
      if (seen->second.labels.insert(each.label).second) cases.push_back(each);
    }
    if (cases.size() > most_cases) refuse_input(fmt::format("it makes more than {} problems; split it", most_cases));
  });
  return cases;
}

std::vector<gemm::Gemm> distinct_problems(const std::vector<Case>& cases) {
  std::vector<gemm::Gemm> problems;
  for (const Case& each : cases) {
    if (!each.is_repeat) problems.push_back(each.problem);
  }
  return problems;
}

}  // namespace autotune
