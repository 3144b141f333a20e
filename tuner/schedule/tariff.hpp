#pragma once

#include <map>
#include <set>

#include "schedule/job.hpp"

namespace autotune {

/// Prices a search's trials. A binary takes a hundred times as long to compile as to measure, so a search spends its
/// first trials on different binaries, above all on those that are cached, and its last on their launch options.
class Tariff {
 public:
  /// The space and the builder must outlive it.
  Tariff(const Space& space, const Builder& builder) : space_(space), builder_(builder) {}

  void plan_for(int64_t trials) { wanted_binaries_ = trials / 8 * 3; }
  void note_trial(const std::string& binary) { tried_.insert(binary); }

  /// As a `TrialCost`.
  double cost(Point point);

 private:
  using Binaries = std::map<std::string, bool>;  // Whether each is cached.

  const Space& space_;
  const Builder& builder_;
  int64_t wanted_binaries_ = 0;
  Binaries binaries_;
  std::map<Point, Binaries::const_iterator> binary_at_;
  std::set<std::string> tried_;
};

}  // namespace autotune
