#pragma once

#include "select/calibration.hpp"
#include "select/forecast_method.hpp"
#include "support/problems.hpp"

namespace autotune::test {

inline Settings kind_named(const std::string& dtype, const std::string& layout = "nt") {
  return parse_settings("dtype=" + dtype + " math=fma layout=" + layout);
}

/// A calibration in which some of the defaults took their estimates, and the baseline 1.5 times as long as the best.
inline Calibration made_up_calibration(const Settings& kind, const DeviceFacts& device) {
  Calibration made;
  const std::vector<Problem> problems = gemm::operation().calibration_problems(kind, 1);
  for (const Problem& problem : std::span(problems).first(32)) {
    Calibration::Shape shape{problem.variant, problem.sizes};
    for (const auto& source : gemm::operation().templates(problem, device)) {
      for (const Config& config : source->why_unfit() ? std::vector<Config>() : source->defaults()) {
        const Config form = source->portfolio_form(config);
        if (source->why_refused(config) || source->fitted(form).empty()) continue;
        const double estimate = source->cost(source->fitted(form)[0]).total().count();
        auto entry = std::ranges::find(made.entries, form, &Calibration::Entry::config);
        if (entry == made.entries.end()) entry = made.entries.insert(entry, {std::string(source->name()), form});
        shape.times.push_back({static_cast<size_t>(entry - made.entries.begin()),
                               estimate + separator_time(default_method()).count(), estimate});
      }
    }
    std::ranges::sort(shape.times, {}, &Calibration::Time::seconds);
    shape.baseline_seconds = 1.5 * shape.times.at(0).seconds;
    made.shapes.push_back(std::move(shape));
  }
  return made;
}

inline void store_calibration(const std::string& path, const Settings& kind, const DeviceFacts& device,
                              const Calibration& calibration, bool partial = false) {
  db::Calibration row{to_key({}, device).gpu, "gemm", to_text(kind), "", partial};
  write_calibration(calibration, row);
  db::Database::open_to_write(path).add_calibration(row);
}

inline void store_calibration(const std::string& path, const Settings& kind, const DeviceFacts& device) {
  store_calibration(path, kind, device, made_up_calibration(kind, device));
}

/// A hopper winner that took 10 us, and the baseline `ratio` times as long.
inline void store_measured_winner(const std::string& path, const gemm::Gemm& problem, const DeviceFacts& device,
                                  double ratio, const db::FasterAlgorithm& algorithm = {},
                                  const std::string& config = plain_hopper) {
  const Plan plan = find_template(templates_of(problem, device), "hopper")->plan(parse_settings(config));
  const db::Finalist finalist{{"hopper", config, plan.hash(), "compiler"}, {.seconds = 1e-5}};
  db::Database database = db::Database::open_to_write(path);
  const int64_t race = database.add_race(to_key(gemm::to_problem(problem), device),
                                         {.method = default_method(), .finalists = {finalist}});
  database.add_benchmark(race, {finalist.timing, "cublasLtMatmul", db::Timing{.seconds = ratio * 1e-5}, algorithm});
}

}  // namespace autotune::test
