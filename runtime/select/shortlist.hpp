#pragma once

#include "select/verified.hpp"
#include "select/winners.hpp"
#include "space/parameter_grid.hpp"

namespace autotune {

/// A config for an untuned problem: a similar problem's winner, a portfolio's entry, or a default.
struct Guess {
  const Template* source = nullptr;
  Config config;
  Seconds forecast{};
  const StoredWinner* origin = nullptr;  // Null unless it is a winner.
  bool is_of_portfolio = false;
  double penalty = 1;     // Multiplies the forecast, so that better-known configs rank first.
  bool is_close = false;  // The origin is within `close_distance`.

  Seconds score() const { return forecast * penalty; }
};

class Shortlist {
 public:
  /// With a portfolio, `Promising` leaves out the defaults, and the entries that did badly on similar shapes.
  enum class Breadth : uint8_t { Promising, All };

  /// The arguments must outlive the shortlist, which must outlive its guesses.
  Shortlist(const Operation& operation, Problem problem, const DeviceFacts& device, const Winners& winners,
            const Log& warn);

  /// Returns valid configs, best first.
  std::vector<Guess> guesses(Breadth breadth);

  /// Both are null if no calibration serves the problem.
  const StoredCalibration* calibration() const { return calibration_; }
  const Portfolio* portfolio() const { return portfolio_; }

  /// The speed of the portfolio's best entry as a multiple of the baseline's, if that can be forecast.
  const std::optional<SpeedupForecast>& speedup() const { return speedup_; }

  /// The config must be valid.
  Seconds forecast(const Template& source, const Config& config) const;

  /// The least forecast among the most promising entries.
  std::optional<Seconds> best_of_portfolio(size_t most_entries = SIZE_MAX) const;

  /// The failed verification that excludes a user's default config, if any. `guesses` finds it.
  const std::optional<db::Verification>& failed_default() const { return failed_default_; }

 private:
  void add_entries(std::span<const size_t> entries, std::vector<Guess>& all) const;
  void add_defaults(const Template& source, std::vector<Guess>& all);
  VerificationRecord record_of(const std::string& config) const;
  std::vector<Guess> neighbours() const;
  std::optional<double> time_over_forecast(const StoredWinner& stored) const;

  const Operation& operation_;
  Problem problem_;
  const DeviceFacts& device_;
  const Winners& winners_;
  Templates templates_;
  const StoredCalibration* calibration_ = nullptr;
  const Portfolio* portfolio_ = nullptr;
  Surroundings around_;
  std::optional<SpeedupForecast> speedup_;
  std::optional<db::Verification> failed_default_;
};

}  // namespace autotune
