#include "search/model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "search/scout.hpp"

namespace autotune {
namespace {

constexpr size_t opening_length = 32;
constexpr size_t explore_every = 4;
constexpr size_t leader_count = 8;
constexpr double contender_margin = 2;
constexpr int failures_forgiven = 3;
constexpr double never = std::numeric_limits<double>::infinity();

/// How one template is doing.
struct Standing {
  Scout scout;
  int explored = 0;
  int timed = 0;
  int failed = 0;
  double best_time = never;
};

/// A part, one of its parameters and a digit for it.
using Assignment = std::tuple<size_t, size_t, size_t>;

/// A way from a leader to a neighbour.
struct Step {
  Point point;
  double promise;  // Its time as a multiple of the leader's.
  std::vector<Assignment> assignments;
};

class ModelStrategy final : public Strategy {
 public:
  ModelStrategy(const Space& space, uint64_t seed) : space_(space) {
    std::mt19937_64 random(seed);
    standings_.reserve(space.parts().size());
    for (const Part& part : space.parts()) {
      standings_.push_back({Scout(part, random())});
      best_estimate_ = std::min(best_estimate_, standings_.back().scout.best_estimate());
    }
  }

  [[nodiscard]] Count count() const override { return space_.count(); }

  std::optional<Point> propose() override {
    std::optional<Point> point;
    if (proposed_.size() >= opening_length && proposed_.size() % explore_every != 0) point = refine();
    if (!point) point = explore();
    if (point) proposed_.insert(*point);
    return point;
  }

  void observe(Point point, std::optional<Seconds> time) override {
    Standing& standing = standings_[point.part];
    ++(time ? standing.timed : standing.failed);
    if (!time) return;
    standing.best_time = std::min(standing.best_time, time->count());
    if (leaders_.size() == leader_count && time->count() >= leaders_.rbegin()->first) return;
    leaders_.emplace(time->count(), steps_from(point));
    if (leaders_.size() > leader_count) leaders_.erase(std::prev(leaders_.end()));
  }

 private:
  /// A template's best as a multiple of the best of all: by measurement if there is any, or else by estimate.
  [[nodiscard]] double lag(const Standing& standing) const {
    if (standing.timed > 0) return standing.best_time / leaders_.begin()->first;
    return standing.scout.best_estimate() / best_estimate_;
  }

  /// One trial may have been unlucky, so the lag that is excused shrinks with their number.
  [[nodiscard]] bool is_contender(const Standing& standing) const {
    const bool looks_good = standing.scout.best_estimate() <= contender_margin * best_estimate_;
    if (standing.timed == 0) return looks_good && standing.failed <= failures_forgiven;
    return lag(standing) <= 1.25 + 2.0 / standing.timed && (looks_good || lag(standing) <= contender_margin);
  }

  /// Each template's favourite goes first, since estimates compare worst between templates. Then the contenders take
  /// turns, the more often the less they lag. The others get a turn only when those have nothing left.
  [[nodiscard]] std::pair<int, double> place_in_line(const Standing& standing) const {
    if (std::isinf(lag(standing))) return {3, 0};
    if (standing.explored == 0) return {0, standing.scout.best_estimate()};
    return {is_contender(standing) ? 1 : 2, standing.explored * lag(standing)};
  }

  std::optional<Point> explore() {
    std::multimap<std::pair<int, double>, size_t> line;
    for (size_t part = 0; part < standings_.size(); ++part) line.emplace(place_in_line(standings_[part]), part);
    for (const auto& [place, part] : line) {
      while (const std::optional<uint64_t> index = standings_[part].scout.next()) {
        if (proposed_.contains({part, *index})) continue;
        ++standings_[part].explored;
        return Point{part, *index};
      }
    }
    return std::nullopt;
  }

  /// Estimates are believed only in part.
  [[nodiscard]] std::vector<Step> steps_from(Point leader) const {
    const Lattice& lattice = space_.parts()[leader.part].lattice();
    const auto estimate = [&](Point point) { return space_.estimate(point).value_or(Seconds(1)); };
    const Seconds leader_estimate = estimate(leader);
    std::vector<Step> steps;
    for (const Point point : space_.neighbours(leader)) {
      steps.push_back({point, std::pow(estimate(point) / leader_estimate, 0.25), {}});
      for (size_t i = 0; i < lattice.parameters().size(); ++i) {
        const size_t digit = lattice.digit(point.index, i);
        if (digit != lattice.digit(leader.index, i)) steps.back().assignments.emplace_back(point.part, i, digit);
      }
    }
    return steps;
  }

  /// The leaders' most promising neighbour. Each place behind costs 1%. So does each earlier step to the same value,
  /// or every new leader would start again with the parameters over which the estimate is level.
  std::optional<Point> refine() {
    const Step* best = nullptr;
    double best_promise = never;
    double handicap = 1;
    for (const auto& [time, steps] : leaders_) {
      for (const Step& step : steps) {
        if (proposed_.contains(step.point) || !is_contender(standings_[step.point.part])) continue;
        int repeats = 0;
        for (const Assignment& assignment : step.assignments) repeats += times_assigned_[assignment];
        const double promise = time * step.promise * (handicap + 0.01 * repeats);
        if (promise >= best_promise) continue;
        best = &step;
        best_promise = promise;
      }
      handicap += 0.01;
    }
    if (best == nullptr) return std::nullopt;
    for (const Assignment& assignment : best->assignments) ++times_assigned_[assignment];
    return best->point;
  }

  const Space& space_;
  std::vector<Standing> standings_;  // By part.
  double best_estimate_ = never;
  std::set<Point> proposed_;
  std::multimap<double, std::vector<Step>> leaders_;
  std::map<Assignment, int> times_assigned_;
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed) {
  return std::make_unique<ModelStrategy>(space, seed);
}

}  // namespace autotune
