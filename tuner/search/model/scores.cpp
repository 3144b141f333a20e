#include "search/model/scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace autotune {
namespace {

constexpr double best_by_gap = -1.7;

/// Scores rise evenly up to a gap of about this, and ever more slowly beyond.
constexpr double small_gap = 0.05;

}  // namespace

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
  if (sorted_.empty()) return basis_ == Basis::Gap ? best_by_gap : 0;
  if (basis_ == Basis::Gap) {
    const double gap = std::isinf(seconds) ? 1 : std::min(std::log(seconds / sorted_.front()), 1.0);
    return best_by_gap + 1.6 * std::log1p(gap / small_gap);
  }
  const auto equals = std::ranges::equal_range(sorted_, seconds);
  const double middle = static_cast<double>(equals.begin() - sorted_.begin()) + static_cast<double>(equals.size()) / 2;
  const double share = middle / static_cast<double>(size());
  // Tukey's approximation of the normal quantile.
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

}  // namespace autotune
