#include "cli/results/summary.hpp"

#include <algorithm>
#include <cmath>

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

void Summaries::add(const Case& asked, const db::Benchmark& benchmark) {
  const auto [place, is_new] = places_.emplace(asked.label, labels_.size());
  if (is_new) labels_.push_back({.label = asked.label});
  count_in(labels_[place->second], benchmark);
  if (!asked.is_repeat) count_in(overall_, benchmark);
}

}  // namespace autotune
