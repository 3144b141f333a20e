#include "select/portfolio.hpp"

#include <algorithm>
#include <cmath>

#include "select/forecast_method.hpp"

namespace autotune {
namespace {

/// The weight of the assumption that a residual is 0.
constexpr double prior_weight = 2;

/// How many entries a call with a new shape forecasts, at 2 to 4 us each. An unusual variant, such as a misaligned one,
/// gets more, since its neighbours' votes miss the best entry more often.
constexpr size_t most_promising = 24;
constexpr size_t most_promising_if_unusual = 56;
/// An entry that is this much slower than a shape's best gets half the vote that the best does.
constexpr double promising_loss = 0.4;

/// Estimates are stored with four digits.
constexpr double estimate_tolerance = 0.002;

}  // namespace

Seconds corrected_time(const Cost& cost, const Weights& weights, double correction) {
  const Seconds overhead = separator_time(default_method());
  const double factor = std::exp(dot(weights, features_of(cost, overhead)) + correction);
  return std::max((cost.total() + overhead) * factor - overhead, cost.total() * factor / 8);
}

Portfolio::Portfolio(const Operation& operation, Calibration calibration, const DeviceFacts& device)
    : calibration_(std::move(calibration)), map_(operation, calibration_), speedups_(operation, calibration_) {
  check_entries(operation, device);
  residuals_.assign(calibration_.shapes.size() * calibration_.entries.size(), NAN);
  for (size_t shape = 0; shape < calibration_.shapes.size(); ++shape) {
    for (const Calibration::Time& time : calibration_.shapes[shape].times)
      residuals_[shape * calibration_.entries.size() + time.entry] = static_cast<float>(time.residual);
  }
}

/// Weights and residuals are relative to the estimates. Where those have changed, only the measured times still hold.
void Portfolio::check_entries(const Operation& operation, const DeviceFacts& device) {
  enum class State : uint8_t { Unseen, Current, Changed, Unknown };
  std::vector<State> states(calibration_.entries.size());
  for (Calibration::Shape& shape : calibration_.shapes) {
    Templates templates;
    for (Calibration::Time& time : shape.times) {
      State& state = states[time.entry];
      if (state == State::Current || state == State::Unknown) continue;
      if (templates.empty()) templates = operation.templates(shape.problem(operation), device);
      Calibration::Entry& entry = calibration_.entries[time.entry];
      const Template* source = find_template(templates, entry.template_name);
      if (state == State::Unseen && source != nullptr) entry.config = with_added_parameters(*source, entry.config);
      if (source == nullptr || source->why_unknown(entry.config)) {
        state = State::Unknown;
        continue;
      }
      std::vector<double> estimates;
      for (const Config& config : source->why_unfit() ? std::vector<Config>() : source->fitted(entry.config))
        estimates.push_back(source->cost(config).total().count());
      const auto is_same = [&](double estimate) { return std::abs(estimate / time.estimate - 1) < estimate_tolerance; };
      if (state == State::Unseen) state = std::ranges::any_of(estimates, is_same) ? State::Current : State::Changed;
      if (state == State::Current) continue;
      entry.weights = {};
      const double overhead = separator_time(default_method()).count();
      time.residual =
          estimates.empty() ? NAN : std::log(time.seconds / (std::ranges::min(estimates) + overhead)) - shape.offset;
    }
  }
  for (const State state : states) {
    is_known_.push_back(state == State::Current || state == State::Changed);
    is_stale_ |= state == State::Changed || state == State::Unknown;
  }
}

std::vector<size_t> Portfolio::promising(const Surroundings& around) const {
  std::vector<double> votes(calibration_.entries.size());
  for (const auto& [shape, square, weight] : around.near) {
    const std::vector<Calibration::Time>& times = calibration_.shapes[shape].times;
    const double share = std::sqrt(weight);
    for (const Calibration::Time& time : times) {
      const double merit = std::max(1 - (time.seconds / times[0].seconds - 1) / promising_loss, 0.0);
      votes[time.entry] += share * (1 + merit * merit);
    }
  }
  std::vector<size_t> entries;
  entries.reserve(votes.size());
  for (size_t entry = 0; entry < votes.size(); ++entry) {
    if (votes[entry] > 0 && is_known_[entry]) entries.push_back(entry);
  }
  std::ranges::sort(entries, {}, [&](size_t entry) { return std::pair(-votes[entry], entry); });
  entries.resize(std::min(entries.size(), around.is_unusual ? most_promising_if_unusual : most_promising));
  return entries;
}

std::vector<size_t> Portfolio::all_entries() const {
  std::vector<size_t> entries;
  for (size_t entry = 0; entry < is_known_.size(); ++entry) {
    if (is_known_[entry]) entries.push_back(entry);
  }
  return entries;
}

std::vector<Portfolio::Forecast> Portfolio::forecasts(std::span<const size_t> entries, const Templates& templates,
                                                      const Surroundings& around) const {
  std::vector<Forecast> all;
  all.reserve(entries.size());
  for (const size_t index : entries) {
    const Calibration::Entry& entry = calibration_.entries[index];
    const Template& source = *find_template(templates, entry.template_name);
    if (source.why_unfit()) continue;
    const double its_correction = correction(index, around);
    std::optional<Forecast> best;
    for (Config& config : source.fitted(entry.config)) {
      const Seconds time = corrected_time(source.cost(config), entry.weights, its_correction);
      if (!best || time < best->time) best = Forecast{index, &source, std::move(config), time};
    }
    if (best) all.push_back(std::move(*best));
  }
  std::ranges::stable_sort(all, {}, &Forecast::time);
  return all;
}

Seconds Portfolio::forecast(const Template& source, const Config& config, const Surroundings& around) const {
  const auto known = calibration_.template_weights.find(source.name());
  const bool has_weights = known != calibration_.template_weights.end() && !is_stale_;
  return corrected_time(source.cost(config), has_weights ? known->second : Weights(), offset_at(around));
}

double Portfolio::offset_at(const Surroundings& around) const {
  double sum = 0;
  double weights = prior_weight;
  for (const auto& [shape, square, weight] : around.near) {
    sum += weight * calibration_.shapes[shape].offset;
    weights += weight;
  }
  return sum / weights;
}

double Portfolio::correction(size_t entry, const Surroundings& around) const {
  double sum = 0;
  double weights = prior_weight;
  for (const auto& [shape, square, weight] : around.near) {
    const float residual = residuals_[shape * calibration_.entries.size() + entry];
    if (std::isnan(residual)) continue;
    sum += weight * residual;
    weights += weight;
  }
  return offset_at(around) + sum / weights;
}

}  // namespace autotune
