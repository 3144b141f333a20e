// The configs that a calibration might time next on each shape, with their forecasts.
#pragma once

#include "calibrate/fit.hpp"
#include "process/channel.hpp"

namespace autotune {

struct Candidate {
  const Template* source;
  Config config;                // Empty for a shape that is only forecast.
  double seconds;               // Forecast, or measured if `is_timed`. It includes the separator.
  std::optional<size_t> entry;  // The one that it was fitted from, if any.
  bool is_timed = false;
};

/// By shape, the fastest first.
using Candidates = std::vector<std::vector<Candidate>>;

/// Adds entries for the templates' defaults and best estimates on the first `count` shapes, or on as many as the
/// deadline allows, and returns them.
std::vector<size_t> add_opening_entries(Survey& survey, size_t count, Clock::time_point deadline);

/// Every fitted config of the entries, on the first `count` shapes. Those that were already timed are linked to their
/// entries in the survey. Only the best `most` of each template are kept for a shape.
Candidates forecast_entries(Survey& survey, const Operation& operation, const DeviceFacts& device,
                            std::span<const size_t> entries, size_t count, size_t most);

/// The untried configs that differ in a parameter from the fastest ones, on the first `count` shapes. The forecasts
/// have some noise, so that parameters which no estimate knows get tried.
Candidates forecast_neighbours(const Survey& survey, size_t count);

}  // namespace autotune
