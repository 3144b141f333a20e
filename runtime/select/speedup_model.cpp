// The constants were chosen by leaving out each shape of the shipped calibrations in turn.
#include "select/speedup_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/cholesky.hpp"

namespace autotune {
namespace {

/// A problem that suits our tiles badly suits the baseline's badly too, so only this share of its slack is a loss.
constexpr double own_share_of_slack = 0.2;

/// A gain of a few per cent varies by a few per cent between shapes, and a threefold one by a half. So the process is
/// fitted to the inverse hyperbolic sine of the logarithm, in this unit, which evens that out.
constexpr double warp_unit = 0.1;

// The covariance is a Matern 3/2 function, plus a constant for the level that all the near shapes share.
constexpr double length_scale = 3;
constexpr double level_variance = 1;
constexpr double noise_variance = 0.02;
/// Added to the scale that the near shapes show, so that a few which happen to agree do not make a forecast certain.
constexpr double least_scale = 1;

/// The baseline is at its best where whole tiles cover a problem, so such problems lie this far from the others.
constexpr double round_distance = 1;
constexpr int64_t round_size = 256;

constexpr double deviations_of_margin = 1.25;
/// The baseline cannot beat the memory either, so a call that is wholly bound by it needs this much less margin.
constexpr double memory_bound_relief = 0.9;

/// Part of a speed-up comes from start-up and the last wave, which matter less in longer calls. For a call that takes
/// longer than every near shape, this share of the speed-up is assumed to remain after each doubling of the time.
constexpr double kept_per_doubling = 0.97;

bool has_round_sizes(const Settings& sizes) {
  return std::ranges::count_if(numbers_in(sizes), [](int64_t size) { return size % round_size == 0; }) >= 3;
}

double shape_covariance(double square, bool differs_in_roundness) {
  const double apart = std::sqrt(square + (differs_in_roundness ? round_distance * round_distance : 0)) / length_scale;
  return (1 + apart) * std::exp(-apart) + level_variance;
}

double warped(double log_ratio) { return std::asinh(log_ratio / warp_unit); }
double ratio_of_warped(double value) { return std::exp(std::sinh(value) * warp_unit); }

double inner_product(const std::vector<double>& one, const std::vector<double>& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

}  // namespace

SpeedupForecast::Ratios SpeedupForecast::at(Seconds time) const {
  const double factor = std::pow(usual_time / std::max(time, least_time), own_share_of_slack);
  const double kept = std::pow(kept_per_doubling, std::log2(std::max(time / longest_near_time, 1.0)));
  return {usual.expected * factor, usual.assured * factor * kept};
}

SpeedupModel::SpeedupModel(const Operation& operation, const Calibration& calibration) : operation_(operation) {
  std::vector<Work> works;
  for (const Calibration::Shape& shape : calibration.shapes) {
    const Work& work = works.emplace_back(operation.work(shape.problem(operation)));
    const double best = shape.times[0].seconds;
    least_time_ = std::min(least_time_, Seconds(best));
    flops_per_second_ = std::max(flops_per_second_, work.flops / best);
    bytes_per_second_ = std::max(bytes_per_second_, work.bytes / best);
  }
  for (const Calibration::Shape& shape : calibration.shapes) {
    const double best = shape.times[0].seconds;
    const double slack = std::log(Seconds(best) / roofline_time(works[samples_.size()]));
    samples_.push_back({std::nullopt, Seconds(best), slack, has_round_sizes(shape.sizes)});
    if (shape.baseline_seconds) samples_.back().log_ratio = std::log(*shape.baseline_seconds / best);
  }
}

std::optional<SpeedupForecast> SpeedupModel::forecast(const Problem& problem, const Surroundings& around,
                                                      const ShapeMap& map) const {
  std::vector<Surroundings::Near> near = around.near;
  std::erase_if(near, [&](const Surroundings::Near& each) { return !samples_[each.shape].log_ratio; });
  if (near.empty() || around.is_outside) return std::nullopt;

  double slacks = 0;
  double weights = 0;
  double least_slack = samples_[near[0].shape].slack;
  Seconds longest{};
  for (const Surroundings::Near& each : near) {
    const Sample& sample = samples_[each.shape];
    slacks += each.weight * sample.slack;
    weights += each.weight;
    least_slack = std::min(least_slack, sample.slack);
    longest = std::max(longest, sample.time);
  }
  const auto [mean, deviation] = posterior(near, map, slacks / weights, has_round_sizes(problem.sizes));

  const Work work = operation_.work(problem);
  const Seconds roofline = roofline_time(work);
  const Seconds usual_time = roofline * std::exp(slacks / weights);
  const double memory_share = std::min(Seconds(work.bytes / bytes_per_second_) / usual_time, 1.0);
  const double margin = deviations_of_margin * deviation * (1 - memory_bound_relief * std::pow(memory_share, 4));
  return SpeedupForecast{
      {ratio_of_warped(mean), ratio_of_warped(mean - margin)}, usual_time, roofline * std::exp(least_slack), longest};
}

/// Each near shape's ratio is first moved to what it would be with this slack.
SpeedupModel::Posterior SpeedupModel::posterior(std::span<const Surroundings::Near> near, const ShapeMap& map,
                                                double slack, bool is_round) const {
  Cholesky factor;
  std::vector<double> values(near.size());
  std::vector<double> with_problem(near.size());
  for (size_t i = 0; i < near.size(); ++i) {
    const Sample& sample = samples_[near[i].shape];
    values[i] = warped(sample.log_ratio.value() + own_share_of_slack * (sample.slack - slack));
    with_problem[i] = shape_covariance(near[i].square, sample.is_round != is_round);
    std::vector<double> row(i + 1, shape_covariance(0, false) + noise_variance);
    for (size_t j = 0; j < i; ++j)
      row[j] = shape_covariance(map.square_between(near[i].shape, near[j].shape),
                                sample.is_round != samples_[near[j].shape].is_round);
    factor.append(std::move(row));
  }
  // A trend is not followed beyond the best ratio that was seen.
  const double highest = std::ranges::max(values);
  values = factor.whiten(std::move(values));
  with_problem = factor.whiten(std::move(with_problem));

  const double scale = inner_product(values, values) / static_cast<double>(values.size()) + least_scale;
  const double variance = shape_covariance(0, false) + noise_variance - inner_product(with_problem, with_problem);
  return {std::min(inner_product(with_problem, values), highest), std::sqrt(scale * variance)};
}

Seconds SpeedupModel::roofline_time(const Work& work) const {
  return least_time_ + Seconds(std::hypot(work.flops / flops_per_second_, work.bytes / bytes_per_second_));
}

}  // namespace autotune
