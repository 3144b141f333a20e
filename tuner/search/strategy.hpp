#pragma once

#include <memory>

#include "core/space.hpp"

namespace autotune {

/// Proposes configs and learns from their times, which may come in any order. It never compiles, prints or queries.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// How many points it has to choose from.
  [[nodiscard]] virtual Count count() const = 0;

  /// A valid point that it has not proposed before, while it can find one. If the count is exact, it finds them all.
  virtual std::optional<Point> propose() = 0;

  /// No time means that the config failed.
  virtual void observe(Point point, std::optional<Seconds> time) = 0;
};

inline constexpr std::array<std::string_view, 3> strategy_names{"model", "random", "exhaustive"};

/// The space must outlive the strategy. Throws if it is too large for an exhaustive search.
std::unique_ptr<Strategy> make_strategy(std::string_view name, const Space& space, uint64_t seed);

}  // namespace autotune
