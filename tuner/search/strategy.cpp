#include "search/strategy.hpp"

#include <algorithm>
#include <random>

#include "core/text.hpp"
#include "search/model.hpp"

namespace autotune {
namespace {

class FixedOrder final : public Strategy {
 public:
  explicit FixedOrder(std::vector<Point> points) : points_(std::move(points)) {}

  std::optional<Point> propose() override {
    return next_ < points_.size() ? std::optional(points_[next_++]) : std::nullopt;
  }
  void observe(Point /*point*/, std::optional<Seconds> /*time*/) override {}

 private:
  std::vector<Point> points_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(std::string_view name, const Space& space, uint64_t seed) {
  const std::string_view known = strategy_names[index_of_name("strategy", name, strategy_names)];
  std::vector<Point> points = space.valid_points();
  if (known != "exhaustive") std::ranges::shuffle(points, std::mt19937_64(seed));
  if (known == "model") return make_model_strategy(space, points);
  return std::make_unique<FixedOrder>(std::move(points));
}

}  // namespace autotune
