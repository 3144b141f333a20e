#pragma once

#include "select/speedup_model.hpp"

namespace autotune {

/// The time of a call alone. `correction` is added to the logarithm that the weights give.
Seconds corrected_time(const Cost& cost, const Weights& weights, double correction);

/// Forecasts from a calibration. A forecast is a template's estimate, corrected by an entry's weights, and then by that
/// entry's residuals on the nearest measured shapes. Safe for threads.
class Portfolio {
 public:
  struct Forecast {
    size_t entry;
    const Template* source;
    Config config;
    Seconds time;  // Of the call alone.
  };

  /// `device` is the GPU that was calibrated. Throws a db::Error if a shape is not one of the operation's.
  Portfolio(const Operation& operation, Calibration calibration, const DeviceFacts& device);

  const Calibration& calibration() const { return calibration_; }

  /// Whether the templates have changed, so that some entries have lost their weights or are no longer used.
  bool is_stale() const { return is_stale_; }

  Surroundings surroundings(const Position& position) const { return map_.surroundings(position); }

  /// The entries that did best on the nearest shapes.
  std::vector<size_t> promising(const Surroundings& around) const;
  std::vector<size_t> all_entries() const;

  /// For each of the entries that can serve the templates' problem, its best fitted config. The best comes first.
  std::vector<Forecast> forecasts(std::span<const size_t> entries, const Templates& templates,
                                  const Surroundings& around) const;

  /// What the nearest shapes add to an entry's forecast, as a logarithm.
  double correction(size_t entry, const Surroundings& around) const;

  /// For a valid config that need not be an entry's.
  Seconds forecast(const Template& source, const Config& config, const Surroundings& around) const;

  /// The speed of the entry that is chosen, as a multiple of the baseline's.
  std::optional<SpeedupForecast> speedup(const Problem& problem, const Surroundings& around) const {
    return speedups_.forecast(problem, around, map_);
  }

 private:
  void check_entries(const Operation& operation, const DeviceFacts& device);
  double offset_at(const Surroundings& around) const;

  Calibration calibration_;
  ShapeMap map_;
  SpeedupModel speedups_;
  std::vector<float> residuals_;  // By shape, and then by entry. NaN where it was not measured.
  std::vector<bool> is_known_;    // By entry: today's templates have its parameters and values.
  bool is_stale_ = false;
};

}  // namespace autotune
