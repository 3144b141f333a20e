#include "select/portfolio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "select/forecast_method.hpp"

namespace autotune {
namespace {

constexpr size_t near_shapes = 16;
constexpr size_t near_shapes_for_speedup = 8;
/// The distance at which a shape has half its weight, in standard deviations of the shapes' coordinates.
constexpr double half_weight_distance = 0.6;
/// The weight of the assumption that a residual is 0.
constexpr double prior_weight = 2;
/// How far a size may lie beyond the calibrated ones, in doublings. This covers the largest vocabularies.
constexpr float outside_margin = 3.5;
/// Nearly every calibrated shape has a neighbour within this many standard deviations.
constexpr float farthest_near_shape = 2.75;

/// How many entries a call with a new shape forecasts, at 2 to 4 us each. An unusual variant, such as a misaligned one,
/// gets more, since its neighbours' votes miss the best entry more often.
constexpr size_t most_promising = 24;
constexpr size_t most_promising_if_unusual = 56;
/// An entry that is this much slower than a shape's best gets half the vote that the best does.
constexpr double promising_loss = 0.4;

/// Part of a speed-up comes from start-up and the last wave, which matter less in longer calls. For a call that takes
/// longer than every near shape, this share of the speed-up is assumed to remain after each doubling of the time.
constexpr double kept_per_doubling = 0.97;

/// Estimates are stored with four digits.
constexpr double estimate_tolerance = 0.002;

}  // namespace

Seconds corrected_time(const Cost& cost, const Weights& weights, double correction) {
  const Seconds overhead = separator_time(default_method());
  const double factor = std::exp(dot(weights, features_of(cost, overhead)) + correction);
  return std::max((cost.total() + overhead) * factor - overhead, cost.total() * factor / 8);
}

double Portfolio::Ratios::assured(Seconds time) const {
  return lower_quartile * std::pow(kept_per_doubling, std::log2(std::max(time / longest, 1.0)));
}

Portfolio::Portfolio(const Operation& operation, Calibration calibration, const DeviceFacts& device)
    : calibration_(std::move(calibration)) {
  place_shapes(operation);
  check_entries(operation, device);
  residuals_.assign(calibration_.shapes.size() * calibration_.entries.size(), NAN);
  for (size_t shape = 0; shape < calibration_.shapes.size(); ++shape) {
    for (const Calibration::Time& time : calibration_.shapes[shape].times)
      residuals_[shape * calibration_.entries.size() + time.entry] = static_cast<float>(time.residual);
  }
}

/// Dividing each coordinate by its spread makes an alignment count as much as a size.
void Portfolio::place_shapes(const Operation& operation) {
  std::vector<Position> positions;
  for (const Calibration::Shape& shape : calibration_.shapes) {
    std::optional<Position> position = operation.position({std::string(operation.name()), shape.variant, shape.sizes});
    if (!position)
      throw db::Error("a calibration has a shape that this release does not know: " + to_text(shape.sizes));
    positions.push_back(std::move(*position));
  }
  const auto count = static_cast<float>(positions.size());
  for (size_t i = 0; i < positions[0].size(); ++i) {
    const auto coordinate = [&](const Position& position) { return position[i]; };
    const auto [low, high] = std::ranges::minmax_element(positions, {}, coordinate);
    float mean = 0;
    float variance = 0;
    for (const Position& position : positions) mean += position[i] / count;
    for (const Position& position : positions) variance += (position[i] - mean) * (position[i] - mean) / count;
    axes_.push_back({i, (*low)[i] < (*high)[i] ? 1 / std::sqrt(variance) : 0, (*low)[i], (*high)[i]});
  }
  std::ranges::stable_partition(axes_, [](const Axis& axis) { return axis.scale > 0; });
  for (const Position& position : positions) {
    for (const Axis& axis : axes_) {
      if (axis.scale > 0) places_.push_back(position[axis.coordinate] * axis.scale);
    }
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
      if (templates.empty())
        templates = operation.templates({std::string(operation.name()), shape.variant, shape.sizes}, device);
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

Portfolio::Surroundings Portfolio::surroundings(const Position& position) const {
  Surroundings around;
  std::vector<float> here;
  for (const Axis& axis : axes_) {
    const float value = position.at(axis.coordinate);
    around.is_outside |= value < axis.low - outside_margin || value > axis.high + outside_margin;
    if (axis.scale == 0) continue;
    // A position starts with the sizes, and the first shape has the usual variant.
    around.is_unusual |=
        axis.coordinate >= calibration_.shapes[0].sizes.size() && value * axis.scale != places_[here.size()];
    here.push_back(value * axis.scale);
  }
  std::vector<std::pair<float, size_t>> squares(calibration_.shapes.size());
  for (size_t shape = 0; shape < squares.size(); ++shape) {
    float sum = 0;
    for (size_t i = 0; i < here.size(); ++i) {
      const float gap = here[i] - places_[shape * here.size() + i];
      sum += gap * gap;
    }
    squares[shape] = {sum, shape};
  }
  const size_t count = std::min(near_shapes, squares.size());
  std::ranges::partial_sort(squares, squares.begin() + static_cast<ptrdiff_t>(count));
  around.is_outside |= squares[0].first > farthest_near_shape * farthest_near_shape;
  for (const auto& [square, shape] : std::span(squares).first(count)) {
    const double ratio = square / (half_weight_distance * half_weight_distance);
    around.near.push_back({shape, 1 / (1 + ratio * ratio)});
  }
  return around;
}

std::vector<size_t> Portfolio::promising(const Surroundings& around) const {
  std::vector<double> votes(calibration_.entries.size());
  for (const auto& [shape, weight] : around.near) {
    const std::vector<Calibration::Time>& times = calibration_.shapes[shape].times;
    for (const Calibration::Time& time : times) {
      const double merit = std::max(1 - (time.seconds / times[0].seconds - 1) / promising_loss, 0.0);
      votes[time.entry] += std::sqrt(weight) * (1 + merit * merit);
    }
  }
  std::vector<size_t> entries = all_entries();
  std::erase_if(entries, [&](size_t entry) { return votes[entry] == 0; });
  std::ranges::stable_sort(entries, std::greater(), [&](size_t entry) { return votes[entry]; });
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

std::optional<Portfolio::Ratios> Portfolio::speedup(const Surroundings& around) const {
  std::vector<std::pair<double, double>> ratios;  // With their weights.
  double sum = 0;
  double weights = 0;
  Seconds longest{};
  for (const auto& [index, weight] : around.near | std::views::take(near_shapes_for_speedup)) {
    const Calibration::Shape& shape = calibration_.shapes[index];
    if (!shape.baseline_seconds) continue;
    const Calibration::Time& runner_up = shape.times[shape.times.size() > 1 ? 1 : 0];
    ratios.emplace_back(*shape.baseline_seconds / runner_up.seconds, weight);
    sum += weight * std::log(*shape.baseline_seconds / shape.times[0].seconds);
    weights += weight;
    longest = std::max(longest, Seconds(shape.times[0].seconds));
  }
  if (ratios.empty() || around.is_outside) return std::nullopt;
  std::ranges::sort(ratios);
  auto quartile = ratios.begin();
  for (double below = quartile->second; below < weights / 4; below += quartile->second) ++quartile;
  const double mean = std::exp(sum / weights);
  return Ratios{mean, std::min(quartile->first, mean), longest};
}

double Portfolio::offset_at(const Surroundings& around) const {
  double sum = 0;
  double weights = prior_weight;
  for (const auto& [shape, weight] : around.near) {
    sum += weight * calibration_.shapes[shape].offset;
    weights += weight;
  }
  return sum / weights;
}

double Portfolio::correction(size_t entry, const Surroundings& around) const {
  double sum = 0;
  double weights = prior_weight;
  for (const auto& [shape, weight] : around.near) {
    const float residual = residuals_[shape * calibration_.entries.size() + entry];
    if (std::isnan(residual)) continue;
    sum += weight * residual;
    weights += weight;
  }
  return offset_at(around) + sum / weights;
}

}  // namespace autotune
