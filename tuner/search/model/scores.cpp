#include "search/model/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace autotune {

void Scores::add(Point point, std::optional<Seconds> time) {
  const double seconds = time ? time->count() : std::numeric_limits<double>::infinity();
  if (seconds_.emplace(point, seconds).second) sorted_.insert(std::ranges::upper_bound(sorted_, seconds), seconds);
}

std::optional<size_t> Scores::place(Point point) const {
  const auto found = seconds_.find(point);
  if (found == seconds_.end()) return std::nullopt;
  return static_cast<size_t>(std::ranges::lower_bound(sorted_, found->second) - sorted_.begin());
}

std::optional<double> Scores::of(Point point) const {
  const auto found = seconds_.find(point);
  return found == seconds_.end() ? std::nullopt : std::optional(score_of(found->second));
}

double Scores::score_of(double seconds) const {
  const auto equals = std::ranges::equal_range(sorted_, seconds);
  const double middle = static_cast<double>(equals.begin() - sorted_.begin()) + static_cast<double>(equals.size()) / 2;
  const double share = middle / static_cast<double>(size());
  // Tukey's approximation of the normal quantile.
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

}  // namespace autotune
