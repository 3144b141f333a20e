#pragma once

#include "cli/results/report.hpp"

namespace autotune {

/// Of the baseline's time over ours.
struct Ratios {
  double geometric_mean = 0;
  double worst = 0;
};

struct Summary {
  std::string label;
  int64_t count = 0;
  int64_t compared = 0;          // The cases that have a baseline.
  std::optional<Ratios> ratios;  // Over those.
};

/// In the order in which the labels first appear.
std::vector<Summary> summarise_labels(const std::vector<MeasuredCase>& results);

/// A problem that is listed under several labels counts once.
Summary summarise_overall(const std::vector<MeasuredCase>& results);

}  // namespace autotune
