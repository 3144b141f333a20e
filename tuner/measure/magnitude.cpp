#include "measure/magnitude.hpp"

#include <algorithm>
#include <cmath>

namespace autotune {

double typical_magnitude(std::vector<double> values) {
  constexpr double widest_gap = 256;
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  for (double& value : values) value = std::abs(value);
  std::ranges::sort(values);
  // Gaps among the smallest tenth come by chance.
  const auto nonzero = std::ranges::upper_bound(values, 0.0);
  const auto gap = std::adjacent_find(nonzero + (values.end() - nonzero) / 10, values.end(),
                                      [](double low, double high) { return high / widest_gap > low; });
  if (gap != values.end()) values.erase(gap + 1, values.end());
  if (values.empty() || values.back() == 0) return 0;

  double sum = 0;
  for (const double value : values) sum += std::pow(value / values.back(), 2);
  return values.back() * std::sqrt(sum / static_cast<double>(values.size()));
}

}  // namespace autotune
