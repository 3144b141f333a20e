#include "measure/rounds.hpp"

#include <algorithm>
#include <cmath>

namespace autotune {

db::Timing summarise(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(seconds.size() - 1);
    return std::lerp(seconds[static_cast<size_t>(position)], seconds[static_cast<size_t>(std::ceil(position))],
                     position - std::floor(position));
  };
  return {.seconds = quantile(0.5), .spread = (quantile(0.75) - quantile(0.25)) / quantile(0.5)};
}

std::vector<db::Timing> interleave(const std::vector<Sampler>& samplers, size_t rounds) {
  std::vector<std::vector<double>> samples(samplers.size());
  for (size_t round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < samplers.size(); ++turn) {
      const size_t who = (round + turn) % samplers.size();
      samples[who].push_back(samplers[who]().count());
    }
  }
  std::vector<db::Timing> timings(samples.size());
  std::ranges::transform(samples, timings.begin(), summarise);
  return timings;
}

}  // namespace autotune
