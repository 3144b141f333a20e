#include "search/model/model.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <set>
#include <utility>

#include "search/model/learner.hpp"
#include "search/model/scout.hpp"

namespace autotune {
namespace {

constexpr size_t opening_with_estimates = 24;
constexpr size_t proposals_per_scouting = 4;
constexpr int most_skips = 3;
constexpr double contender_margin = 2;
constexpr int failures_forgiven = 3;
constexpr double never = std::numeric_limits<double>::infinity();

/// How one template is doing.
struct Standing {
  Scout scout;
  std::optional<Learner> learner;  // Made when it is first needed.
  std::vector<uint64_t> to_consider;
  int scouted = 0;
  int proposed = 0;
  int timed = 0;
  int failed = 0;
  double best_time = never;
};

class ModelStrategy final : public Strategy {
 public:
  ModelStrategy(const Space& space, uint64_t seed, TrialCost cost)
      : space_(space), random_(seed), cost_(std::move(cost)) {
    standings_.reserve(space.parts().size());
    for (const Part& part : space.parts()) {
      standings_.push_back({Scout(part, random_())});
      best_estimate_ = std::min(best_estimate_, standings_.back().scout.best_estimate());
      if (!standings_.back().scout.has_estimates()) continue;
      opening_ = opening_with_estimates;
      scores_ = Scores(Scores::Basis::Gap);
    }
  }

  [[nodiscard]] Count count() const override { return space_.count(); }

  [[nodiscard]] std::optional<Seconds> best_estimate() const override {
    return opening_ > 0 ? std::optional(Seconds(best_estimate_)) : std::nullopt;
  }

  std::optional<Point> propose() override {
    std::optional<Point> point = next_of(suggestions_);
    const bool is_scouts_turn = opening_ > 0 && proposed_.size() % proposals_per_scouting == 0;
    if (!point && (!has_opened() || is_scouts_turn)) point = explore_cheaply();
    if (!point) point = learn();
    if (!point) point = next_of(skipped_);
    if (!point) point = explore();
    if (point) note_trial(*point);
    return point;
  }

  void observe(Point point, std::optional<Seconds> time) override {
    scores_.add(point, time);
    Standing& standing = standings_[point.part];
    ++(time ? standing.timed : standing.failed);
    if (time) standing.best_time = std::min(standing.best_time, time->count());
    best_time_ = std::min(best_time_, standing.best_time);
  }

  void suggest(Point point) override { suggestions_.push_back(point); }

  void consider(Point point) override { standings_[point.part].to_consider.push_back(point.index); }

  bool remember(Point point, std::optional<Seconds> time) override {
    if (note_trial(point)) observe(point, time);
    return true;
  }

 private:
  bool note_trial(Point point) {
    if (!proposed_.insert(point).second) return false;
    Standing& standing = standings_[point.part];
    ++standing.proposed;
    if (standing.learner) standing.learner->note_trial(point.index);
    return true;
  }

  /// Suggestions and remembered trials shorten the opening, but every template gets its turn.
  [[nodiscard]] bool has_opened() const {
    return proposed_.size() >= opening_ &&
           std::ranges::none_of(standings_, [&](const Standing& each) { return place_in_line(each).first == 0; });
  }

  std::optional<Point> next_of(std::deque<Point>& points) const {
    while (!points.empty() && proposed_.contains(points.front())) points.pop_front();
    return points.empty() ? std::nullopt : std::optional(points.front());
  }

  /// A template's best as a multiple of the best of all: by measurement if there is any, or else by estimate.
  [[nodiscard]] double lag(const Standing& standing) const {
    return standing.timed > 0 ? standing.best_time / best_time_ : standing.scout.best_estimate() / best_estimate_;
  }

  /// One trial may have been unlucky, so the lag that is excused shrinks with their number.
  [[nodiscard]] bool is_contender(const Standing& standing) const {
    const bool looks_good = standing.scout.best_estimate() <= contender_margin * best_estimate_;
    if (standing.timed == 0) return looks_good && (standing.failed <= failures_forgiven || best_time_ == never);
    return lag(standing) <= 1.25 + 2.0 / (standing.proposed - standing.failed) &&
           (looks_good || lag(standing) <= contender_margin);
  }

  /// Each template's favourite goes first, since estimates compare worst between templates. Then the contenders take
  /// turns, the more often the less they lag. The others get a turn only when those have nothing left.
  [[nodiscard]] std::pair<int, double> place_in_line(const Standing& standing) const {
    if (std::isinf(lag(standing))) return {3, 0};
    if (standing.scouted == 0) return {0, standing.scout.best_estimate()};
    return {is_contender(standing) ? 1 : 2, standing.scouted * std::pow(lag(standing), 3)};
  }

  std::optional<Point> explore() {
    std::multimap<std::pair<int, double>, size_t> line;
    for (size_t part = 0; part < standings_.size(); ++part) line.emplace(place_in_line(standings_[part]), part);
    for (const auto& [place, part] : line) {
      while (const std::optional<uint64_t> index = standings_[part].scout.next()) {
        ++standings_[part].scouted;
        if (!proposed_.contains({part, *index})) return Point{part, *index};
      }
    }
    return std::nullopt;
  }

  std::optional<Point> explore_cheaply() {
    for (int skips = 0; skips < (has_opened() ? 1 : most_skips); ++skips) {
      const std::optional<Point> point = explore();
      if (!point || cost_(*point) < last_resort) return point;
      skipped_.push_back(*point);
    }
    return std::nullopt;
  }

  std::optional<Point> learn() {
    std::optional<Point> best;
    double best_worth = -1;
    for (size_t part = 0; part < standings_.size(); ++part) {
      if (!is_contender(standings_[part])) continue;
      const std::optional<Learner::Pick> pick = learner_of(part).pick(cost_);
      if (!pick || pick->worth <= best_worth) continue;
      best = {part, pick->index};
      best_worth = pick->worth;
    }
    return best;
  }

  Learner& learner_of(size_t part) {
    Standing& standing = standings_[part];
    if (!standing.learner) {
      standing.learner.emplace(space_, part, scores_, standing.scout, random_());
      for (const Point point : proposed_) {
        if (point.part == part) standing.learner->note_trial(point.index);
      }
    }
    standing.learner->consider(std::exchange(standing.to_consider, {}));
    return *standing.learner;
  }

  const Space& space_;
  std::mt19937_64 random_;
  TrialCost cost_;
  std::vector<Standing> standings_;  // By part.
  size_t opening_ = 0;
  double best_estimate_ = never;
  double best_time_ = never;
  std::deque<Point> suggestions_;
  std::set<Point> proposed_;
  std::deque<Point> skipped_;
  Scores scores_{Scores::Basis::Rank};
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(const Space& space, uint64_t seed, TrialCost cost) {
  return std::make_unique<ModelStrategy>(space, seed, std::move(cost));
}

}  // namespace autotune
