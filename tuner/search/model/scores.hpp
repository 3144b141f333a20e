#pragma once

#include <map>

#include "core/space.hpp"

namespace autotune {

/// The results so far, as scores from a standard normal distribution, the lower the faster. Only their order counts, so
/// a few very slow configs do not drown the differences among the fast ones. Failures come last.
class Scores {
 public:
  void add(Point point, std::optional<Seconds> time);

  [[nodiscard]] size_t size() const { return sorted_.size(); }

  /// 0 for the fastest. Nothing for a point without a result.
  [[nodiscard]] std::optional<size_t> place(Point point) const;
  [[nodiscard]] std::optional<double> of(Point point) const;
  [[nodiscard]] double best() const { return sorted_.empty() ? 0 : score_of(sorted_.front()); }

 private:
  [[nodiscard]] double score_of(double seconds) const;

  std::map<Point, double> seconds_;
  std::vector<double> sorted_;
};

}  // namespace autotune
