#include "calibrate/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "select/forecast_method.hpp"
#include "support/cholesky.hpp"

namespace autotune {
namespace {

// Each penalty is the variance of the noise over that expected of the effect's weights.
constexpr double template_penalty = 0.05;
constexpr double value_penalty = 2;
constexpr double entry_penalty = 0.6;
constexpr double shape_penalty = 0.6;
constexpr int fitting_sweeps = 16;

/// A trial that is this much slower than its shape's best has half the weight, since only the fast ones are chosen.
constexpr double half_weight_loss = 0.5;

constexpr size_t feature_count = std::tuple_size_v<Features>;

struct Observation {
  Features features;
  double residual;
  double weight;
};

/// The rows that share an effect.
class RidgeTerm {
 public:
  /// Only the first `size` features have weights.
  RidgeTerm(double penalty, size_t size) : penalty_(penalty), size_(size) {}

  void add(size_t row) { rows_.push_back(row); }
  const Weights& weights() const { return weights_; }

  /// Solves for this effect while the others stay as they are, and updates the residuals.
  void refit(std::vector<Observation>& all) {
    if (factor_.size() == 0) factorise(all);
    std::vector<double> gradient(size_);
    for (size_t i = 0; i < size_; ++i) gradient[i] = -penalty_ * weights_[i];
    for (const size_t index : rows_) {
      const Observation& row = all[index];
      for (size_t i = 0; i < size_; ++i) gradient[i] += row.weight * row.residual * row.features[i];
    }
    Weights step{};
    std::ranges::transform(factor_.solve(gradient), step.begin(), [](double each) { return static_cast<float>(each); });
    for (size_t i = 0; i < size_; ++i) weights_[i] += step[i];
    for (const size_t index : rows_) all[index].residual -= dot(step, all[index].features);
  }

 private:
  void factorise(const std::vector<Observation>& all) {
    for (size_t i = 0; i < size_; ++i) {
      std::vector<double> products(i + 1);
      for (const size_t index : rows_) {
        const Observation& row = all[index];
        for (size_t j = 0; j <= i; ++j) products[j] += row.weight * row.features[i] * row.features[j];
      }
      products[i] += penalty_;
      factor_.append(std::move(products));
    }
  }

  double penalty_;
  size_t size_;
  std::vector<size_t> rows_;
  Cholesky factor_;
  Weights weights_{};
};

std::string value_effect(std::string_view template_name, const Setting& setting) {
  return fmt::format("{} {}={}", template_name, setting.name, to_text(setting.value));
}
std::string entry_effect(size_t entry) { return fmt::format("~entry {}", entry); }
std::string shape_effect(size_t shape) { return fmt::format("~shape {}", shape); }

Features features_of_trial(const Survey::Trial& trial) {
  return features_of(trial.cost, separator_time(default_method()));
}

double log_time_over_estimate(const Survey::Trial& trial) {
  return std::log(Seconds(trial.seconds.value()) / (trial.cost.total() + separator_time(default_method())));
}

void add_to(Weights& sum, const Weights& more, float factor = 1) {
  for (size_t i = 0; i < feature_count; ++i) sum[i] += factor * more[i];
}

}  // namespace

CostFit::CostFit(const Survey& survey) : survey_(survey) {
  std::vector<Observation> rows;
  std::map<std::string, RidgeTerm> effects;
  const auto effect_named = [&](const std::string& name, double penalty, size_t size = feature_count) {
    return &effects.try_emplace(name, penalty, size).first->second;
  };
  std::map<size_t, std::vector<RidgeTerm*>> by_entry;
  for (size_t shape = 0; shape < survey.shapes.size(); ++shape) {
    const std::vector<const Survey::Trial*> trials = survey.shapes[shape].fastest();
    for (const Survey::Trial* trial : trials) {
      const double loss = (trial->seconds.value() / trials[0]->seconds.value() - 1) / half_weight_loss;
      for (const size_t index : trial->entries) {
        std::vector<RidgeTerm*>& its = by_entry[index];
        if (const Survey::Entry& entry = survey.entries[index]; its.empty()) {
          its = {effect_named(entry.template_name, template_penalty), effect_named(entry_effect(index), entry_penalty)};
          for (const Setting& setting : entry.config)
            its.push_back(effect_named(value_effect(entry.template_name, setting), value_penalty));
        }
        for (RidgeTerm* each : its) each->add(rows.size());
        effect_named(shape_effect(shape), shape_penalty, 1)->add(rows.size());
        rows.push_back({features_of_trial(*trial), log_time_over_estimate(*trial), 1 / (1 + loss * loss)});
      }
    }
  }
  // The names' order puts a template before its values, and those before the entries and shapes.
  for (int sweep = 0; sweep < fitting_sweeps; ++sweep) {
    for (auto& [name, each] : effects) each.refit(rows);
  }
  for (const auto& [name, each] : effects) effects_[name] = each.weights();
}

Weights CostFit::effect(const std::string& name) const {
  const auto found = effects_.find(name);
  return found != effects_.end() ? found->second : Weights();
}

Weights CostFit::weights_of(std::string_view template_name, const Config& config) const {
  Weights sum = effect(std::string(template_name));
  for (const Setting& setting : config) add_to(sum, effect(value_effect(template_name, setting)));
  return sum;
}

Weights CostFit::weights_of(size_t entry) const {
  Weights sum = weights_of(survey_.entries[entry].template_name, survey_.entries[entry].config);
  add_to(sum, effect(entry_effect(entry)));
  return sum;
}

Calibration CostFit::calibration(std::span<const size_t> entries) const {
  Calibration made;
  std::map<size_t, size_t> places;
  for (const size_t index : entries) {
    places[index] = made.entries.size();
    made.entries.push_back({survey_.entries[index].template_name, survey_.entries[index].config, weights_of(index)});
  }
  // Any other config that is forecast has won a search, so it is taken to be like its template's entries.
  for (const Calibration::Entry& entry : made.entries) {
    const auto count = std::ranges::count(made.entries, entry.template_name, &Calibration::Entry::template_name);
    add_to(made.template_weights[entry.template_name], entry.weights, 1 / static_cast<float>(count));
  }
  for (size_t index = 0; index < survey_.shapes.size(); ++index) {
    const Survey::Shape& measured = survey_.shapes[index];
    Calibration::Shape shape{measured.problem.variant, measured.problem.sizes, measured.baseline_seconds,
                             effect(shape_effect(index))[0]};
    for (const Survey::Trial* trial : measured.fastest()) {
      for (const size_t entry : trial->entries) {
        const auto place = places.find(entry);
        if (place == places.end() || std::ranges::count(shape.times, place->second, &Calibration::Time::entry) > 0)
          continue;
        const double fitted = dot(made.entries[place->second].weights, features_of_trial(*trial)) + shape.offset;
        shape.times.push_back({place->second, trial->seconds.value(), trial->cost.total().count(),
                               log_time_over_estimate(*trial) - fitted});
      }
    }
    if (!shape.times.empty()) made.shapes.push_back(std::move(shape));
  }
  return made;
}

}  // namespace autotune
