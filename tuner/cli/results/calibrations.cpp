#include "cli/results/calibrations.hpp"

#include <fmt/format.h>

#include <cmath>

#include "operations.hpp"
#include "support/text.hpp"

namespace autotune {

Row calibration_header() { return {"gpu", "calibration", "configs", "shapes", "ratio", ""}; }

CalibrationSummary::CalibrationSummary(const StoredCalibration& stored) : stored_(stored) {
  if (const Operation* operation = find_operation(stored.row.operation))
    portfolio_ = stored.portfolio(*operation, note);
}

std::optional<double> CalibrationSummary::ratio() const {
  if (portfolio_ == nullptr) return std::nullopt;
  double sum = 0;
  double count = 0;
  for (const Calibration::Shape& shape : portfolio_->calibration().shapes) {
    if (!shape.baseline_seconds) continue;
    sum += std::log(*shape.baseline_seconds / shape.times[0].seconds);
    ++count;
  }
  return count > 0 ? std::optional(std::exp(sum / count)) : std::nullopt;
}

Row CalibrationSummary::row() const {
  const db::Calibration& row = stored_.row;
  const std::string kind = row.operation == default_operation().name() ? row.kind : row.operation + " " + row.kind;
  if (portfolio_ == nullptr) return {row.gpu.name, kind, "-", "-", "-", "(invalid)"};
  const Calibration& calibration = portfolio_->calibration();
  const std::optional<double> mean = ratio();
  const std::string narrowing = row.search.substr(0, row.search.rfind(' ') + 1);  // All but the hash of the code.
  return {row.gpu.name,
          kind,
          std::to_string(calibration.entries.size()),
          std::to_string(calibration.shapes.size()),
          mean ? fmt::format("{:.3f}", *mean) : "-",
          is_stale()          ? "(stale)"
          : row.partial       ? "(partial)"
          : narrowing.empty() ? ""
                              : fmt::format("(only {})", fmt::join(split(narrowing, " "), " "))};
}

Json CalibrationSummary::json() const {
  const db::Calibration& row = stored_.row;
  const std::optional<double> mean = ratio();
  return {{"gpu", gpu_json({.name = row.gpu.name, .architecture = row.gpu.architecture, .sm_count = row.gpu.sm_count})},
          {"operation", row.operation},
          {"kind", settings_json(parse_settings(row.kind))},
          {"configs", portfolio_ != nullptr ? portfolio_->calibration().entries.size() : 0},
          {"shapes", portfolio_ != nullptr ? portfolio_->calibration().shapes.size() : 0},
          {"ratio", mean ? Json(*mean) : Json()},
          {"partial", row.partial},
          {"standing", portfolio_ == nullptr ? "invalid"
                       : is_stale()          ? "stale"
                                             : "current"},
          {"calibrated_at", row.finished_at},
          {"database", stored_.database}};
}

}  // namespace autotune
