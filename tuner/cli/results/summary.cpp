#include "cli/results/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cli/format.hpp"

namespace autotune {
namespace {

void count_in(Summary& summary, const db::Benchmark& benchmark) {
  ++summary.count;
  if (!benchmark.baseline) return;
  const double ratio = benchmark.baseline->seconds / benchmark.timing.seconds;
  const Ratios before = summary.ratios.value_or(Ratios{ratio, ratio});
  const double weight = 1 / static_cast<double>(++summary.compared);
  summary.ratios = Ratios{.geometric_mean = before.geometric_mean * std::pow(ratio / before.geometric_mean, weight),
                          .worst = std::min(before.worst, ratio)};
}

}  // namespace

std::vector<Summary> summarise_labels(const std::vector<MeasuredCase>& results) {
  std::vector<Summary> summaries;
  std::map<std::string, size_t> places;
  for (const auto& [asked, measured] : results) {
    const auto [place, is_new] = places.emplace(asked.label, summaries.size());
    if (is_new) summaries.push_back({.label = asked.label});
    count_in(summaries[place->second], measured.benchmark);
  }
  return summaries;
}

Summary summarise_overall(const std::vector<MeasuredCase>& results) {
  Summary summary{.label = "overall"};
  std::set<std::string> seen;
  for (const auto& [asked, measured] : results) {
    if (seen.insert(format_problem(asked.problem)).second) count_in(summary, measured.benchmark);
  }
  return summary;
}

}  // namespace autotune
