#include "search/model/covariance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/cholesky.hpp"

namespace autotune {
namespace {

constexpr double usual_weight = 0.15;
constexpr double usual_weight_of_a_switch = 0.1;
constexpr double influential_factor = 1.5;
constexpr double quiet_factor = 0.15;
constexpr double usual_noise = 0.005;
constexpr int fitting_steps = 6;

bool is_number(const Value& value) { return std::holds_alternative<int64_t>(value); }

}  // namespace

bool is_uneven(const Value& value) {
  return is_number(value) && std::popcount(static_cast<uint64_t>(std::get<int64_t>(value))) > 1;
}

Covariance::Covariance(const ParameterGrid& grid, const std::vector<size_t>& influential) {
  for (size_t i = 0; i < grid.parameters().size(); ++i) {
    const std::vector<Value>& values = grid.parameters()[i].values;
    digit_counts_.push_back(values.size());
    if (values.size() > 1) features_.push_back({i, {}});
    if (values.size() <= 2 || std::ranges::none_of(values, is_number)) continue;
    Feature order{i, {}};
    Feature power{i, {}};
    for (const Value& value : values) {
      order.places.push_back(static_cast<double>(order.places.size()) / static_cast<double>(values.size() - 1));
      power.places.push_back(is_uneven(value) ? 1 : 0);
    }
    features_.push_back(order);
    if (std::ranges::min(power.places) < std::ranges::max(power.places)) features_.push_back(power);
  }
  for (const Feature& feature : features_) {
    usual_weights_.push_back(digit_counts_[feature.parameter] == 2 ? usual_weight_of_a_switch : usual_weight);
    if (influential.empty()) continue;
    usual_weights_.back() *= std::ranges::count(influential, feature.parameter) > 0 ? influential_factor : quiet_factor;
  }
  usual_weights_.push_back(usual_noise);
  weights_ = usual_weights_;
}

Covariance::From Covariance::from(const Input& input) const {
  From from;
  from.log_product_ = input.log_product;
  from.prior_mean_ = input.prior_mean;
  for (const size_t count : digit_counts_) from.factors_.emplace_back(count);
  for (size_t i = 0; i < features_.size(); ++i) {
    const Feature& feature = features_[i];
    std::vector<float>& sums = from.factors_[feature.parameter];
    for (size_t digit = 0; digit < sums.size(); ++digit) {
      sums[digit] += static_cast<float>(weights_[i] * feature.distance(digit, input.digits[feature.parameter]));
    }
  }
  for (std::vector<float>& sums : from.factors_) {
    for (float& sum : sums) sum = std::exp(-sum);
  }
  return from;
}

// Rprop: each step follows the gradient's sign, and grows while the sign is unchanged. A log-normal prior holds the
// weights near the usual ones.
void Covariance::fit(std::span<const Input> inputs, const std::vector<double>& scores) {
  std::vector<double> steps(weights_.size());
  for (int round = 0; round < fitting_steps; ++round) {
    const std::vector<double> slopes = gradient(inputs, scores);
    for (size_t i = 0; i < weights_.size(); ++i) {
      const double slope = slopes[i] - std::log(weights_[i] / usual_weights_[i]);
      const double length = round == 0 ? 0.2 : std::abs(steps[i]) * (slope * steps[i] > 0 ? 1.3 : 0.5);
      steps[i] = std::copysign(length, slope);
      weights_[i] *= std::exp(steps[i]);
    }
  }
}

std::vector<double> Covariance::gradient(std::span<const Input> inputs, const std::vector<double>& scores) const {
  Cholesky factor;
  std::vector<std::vector<double>> matrix;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<double>& row = matrix.emplace_back(i + 1);
    std::ranges::transform(inputs.first(i + 1), row.begin(), from(inputs[i]));
    row.back() += noise();
    factor.append(row);
  }
  const std::vector<double> solved = factor.solve(scores);

  std::vector<double> slopes(weights_.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<double> unit(inputs.size());
    unit[i] = 1;
    const std::vector<double> inverse = factor.solve(std::move(unit));
    slopes.back() += (solved[i] * solved[i] - inverse[i]) / 2;
    for (size_t j = 0; j < i; ++j) {
      const double falling =
          matrix[i][j] - shared_variance - slope_variance * inputs[i].prior_mean * inputs[j].prior_mean;
      const double pull = (solved[i] * solved[j] - inverse[j]) * falling;
      for (size_t f = 0; f < features_.size(); ++f) {
        const size_t parameter = features_[f].parameter;
        slopes[f] -= pull * features_[f].distance(inputs[i].digits[parameter], inputs[j].digits[parameter]);
      }
    }
  }
  std::ranges::transform(slopes, weights_, slopes.begin(), std::multiplies());
  return slopes;
}

}  // namespace autotune
