#include "search/model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace autotune {
namespace {

constexpr size_t opening_length = 32;
constexpr size_t explore_every = 4;
constexpr size_t leader_count = 8;

class ModelStrategy final : public Strategy {
 public:
  ModelStrategy(const Space& space, const std::vector<Point>& points) : space_(space) {
    std::vector<std::pair<double, Point>> estimated;
    estimated.reserve(points.size());
    for (const Point point : points) estimated.emplace_back(estimate(point), point);
    std::ranges::stable_sort(estimated, {}, &std::pair<double, Point>::first);

    // Each template's favourite goes first, since estimates compare worst between templates.
    std::set<size_t> parts;
    std::vector<Point> others;
    for (const auto& [time, point] : estimated) (parts.insert(point.part).second ? order_ : others).push_back(point);
    order_.insert(order_.end(), others.begin(), others.end());
  }

  std::optional<Point> propose() override {
    std::optional<Point> point;
    if (proposed_.size() >= opening_length && proposed_.size() % explore_every != 0) point = refine();
    if (!point) point = explore();
    if (point) proposed_.insert(*point);
    return point;
  }

  void observe(Point point, std::optional<Seconds> time) override {
    if (!time) return;
    leaders_.emplace(time->count(), point);
    if (leaders_.size() > leader_count) leaders_.erase(std::prev(leaders_.end()));
  }

 private:
  [[nodiscard]] double estimate(Point point) const { return space_.estimate(point).value_or(Seconds(1)).count(); }

  /// The best estimate that is not next to one explored before. Refining reaches those, if they deserve it.
  std::optional<Point> explore() {
    for (; next_apart_ < order_.size(); ++next_apart_) {
      const Point point = order_[next_apart_];
      if (proposed_.contains(point) || covered_.contains(point)) continue;
      for (const Point neighbour : space_.neighbours(point)) covered_.insert(neighbour);
      return point;
    }
    for (; next_left_ < order_.size(); ++next_left_) {
      if (!proposed_.contains(order_[next_left_])) return order_[next_left_];
    }
    return std::nullopt;
  }

  /// The leaders' most promising neighbour. Estimates are believed only in part, and each place behind costs 1%.
  [[nodiscard]] std::optional<Point> refine() const {
    std::optional<Point> best;
    double best_promise = 0;
    double handicap = 1;
    for (const auto& [time, leader] : leaders_) {
      const double leader_estimate = estimate(leader);
      for (const Point point : space_.neighbours(leader)) {
        if (proposed_.contains(point)) continue;
        const double promise = time * handicap * std::pow(estimate(point) / leader_estimate, 0.25);
        if (best && promise >= best_promise) continue;
        best = point;
        best_promise = promise;
      }
      handicap += 0.01;
    }
    return best;
  }

  const Space& space_;
  std::vector<Point> order_;
  size_t next_apart_ = 0;
  size_t next_left_ = 0;
  std::set<Point> proposed_;
  std::set<Point> covered_;
  std::multimap<double, Point> leaders_;
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(const Space& space, const std::vector<Point>& points) {
  return std::make_unique<ModelStrategy>(space, points);
}

}  // namespace autotune
