// How much faster than the baseline a portfolio's choice runs, on a problem that was never measured.
#pragma once

#include "select/shape_map.hpp"

namespace autotune {

/// All its times include the separator.
struct SpeedupForecast {
  struct Ratios {
    double expected;
    double assured;  // The expected ratio less its uncertainty.
  };

  /// For a problem whose best entry is forecast to take `time`.
  Ratios at(Seconds time) const;

  Ratios usual;
  Seconds usual_time;  // If the call were as far from the roofline as the near shapes are on average.
  Seconds least_time;  // If it were as close as the closest of them.
  Seconds longest_near_time;
};

/// A Gaussian process over the speed-ups of the nearest calibrated shapes. The forecast is less sure where those
/// disagree, and the farther the problem lies from them.
class SpeedupModel {
 public:
  SpeedupModel(const Operation& operation, const Calibration& calibration);

  /// Nothing if the near shapes say little of the problem, or none of them has a baseline.
  std::optional<SpeedupForecast> forecast(const Problem& problem, const Surroundings& around,
                                          const ShapeMap& map) const;

 private:
  struct Sample {
    std::optional<double> log_ratio;  // Of the baseline's time over the best entry's.
    Seconds time;
    double slack;  // The logarithm of the best entry's time over the roofline's.
    bool is_round;
  };

  /// Of the warped logarithm of a ratio.
  struct Posterior {
    double mean;
    double deviation;
  };

  Posterior posterior(std::span<const Surroundings::Near> near, const ShapeMap& map, double slack, bool is_round) const;
  Seconds roofline_time(const Work& work) const;

  const Operation& operation_;
  // The roofline is the best that any shape reached.
  Seconds least_time_ = Seconds::max();
  double flops_per_second_ = 1;
  double bytes_per_second_ = 1;
  std::vector<Sample> samples_;  // By shape.
};

}  // namespace autotune
