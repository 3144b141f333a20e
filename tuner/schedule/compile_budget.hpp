#pragma once

#include <map>

#include "schedule/job.hpp"

namespace autotune {

/// Assigns costs to a search's trials. Compiling takes a hundred times as long as measuring, so a search spends its
/// first trials on different binaries, preferably cached ones, and its last on their launch options.
class CompileBudget {
 public:
  /// The space and the builder must outlive it.
  CompileBudget(const Space& space, const Builder& builder) : space_(space), builder_(builder) {}

  void plan_for(int64_t trials);

  /// Returns whether all the point's kernels are cached, and if so records its binary's estimate.
  bool note_cached(Point point);

  /// Rules out compiling if many cached binaries have good estimates, and one is near the best of the space.
  void prefer_cached(Seconds best_estimate);
  bool is_cache_only() const { return quota_ == 0 && compiled_ == 0; }

  /// Compiling is free while the GPU is not ready. From this call on it has a quota, which good cached binaries reduce.
  void start_quota();

  void note_trial(Point point);

  double cost(Point point);

 private:
  enum class State : uint8_t { Missing, Cached, Tried };
  struct Binary {
    State state = State::Missing;
    bool is_main = false;  // The main kernel, or another form of it in the same plan, which takes as long to compile.
  };
  using Kernels = std::map<std::string, Binary>;

  /// The kernels of the point's plan, the main one first.
  const std::vector<Kernels::iterator>& kernels_of(Point point);
  bool lacks_a_kernel(Point point);
  int64_t cached_within(double estimate) const;
  double estimate(Point point) const { return space_.estimate(point).value_or(Seconds(1)).count(); }

  const Space& space_;
  const Builder& builder_;
  Kernels kernels_;
  std::map<Point, std::vector<Kernels::iterator>> plans_;
  std::map<std::string, double> cached_;  // The best estimate of each cached binary.
  double best_estimate_ = std::numeric_limits<double>::infinity();
  int64_t wanted_ = 0;  // These four count binaries.
  int64_t tried_ = 0;
  int64_t compiled_ = 0;
  int64_t quota_ = 0;
};

}  // namespace autotune
