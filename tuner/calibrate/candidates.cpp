#include "calibrate/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "search/model/estimate_seeder.hpp"
#include "select/forecast_method.hpp"
#include "select/portfolio.hpp"

namespace autotune {
namespace {

constexpr size_t seeds_per_template = 6;
/// A template whose best default is estimated to be this many times slower than another's is not searched.
constexpr double hopeless = 4;

constexpr size_t parents = 2;
constexpr double neighbour_noise = 0.025;
constexpr size_t most_neighbours = 96;

double seconds_with_separator(const Cost& cost, const Weights& weights, double correction) {
  return (corrected_time(cost, weights, correction) + separator_time(default_method())).count();
}

using Seeds = std::vector<std::pair<const Template*, Config>>;

Seeds seeds_of(const Survey::Shape& shape, uint64_t seed) {
  Seeds seeds;
  std::map<const Template*, Seconds> best_defaults;
  Seconds best = Seconds::max();
  for (const auto& source : shape.templates) {
    Seconds& own = best_defaults[source.get()] = Seconds::max();
    for (const Config& config : source->defaults()) {
      if (source->why_refused(config)) continue;
      own = std::min(own, source->cost(config).total());
      seeds.emplace_back(source.get(), config);
    }
    best = std::min(best, own);
  }
  for (const auto& source : shape.templates) {
    if (best_defaults[source.get()] / hopeless > best) continue;
    const TemplateSpace space({*source, source->parameters()}, TemplateSpace::Look::Quick);
    EstimateSeeder seeder(space, seed);
    for (size_t i = 0; i < seeds_per_template; ++i) {
      if (const auto index = seeder.next()) seeds.emplace_back(source.get(), space.grid().config(*index));
    }
  }
  return seeds;
}

void keep_best_of_each_template(std::vector<Candidate>& candidates, size_t most) {
  std::ranges::stable_sort(candidates, {}, &Candidate::seconds);
  std::map<const Template*, size_t> counts;
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    if (++counts[candidate.source] <= most) kept.push_back(std::move(candidate));
  }
  candidates = std::move(kept);
}

}  // namespace

std::vector<size_t> add_opening_entries(Survey& survey, size_t count, Clock::time_point deadline) {
  std::vector<Seeds> seeds(count);
  for_each_index(count, [&](size_t shape) {
    if (shape == 0 || Clock::now() < deadline) seeds[shape] = seeds_of(survey.shapes[shape], shape);
  });
  std::set<size_t> entries;
  for (const Seeds& its : seeds) {
    for (const auto& [source, config] : its) entries.insert(survey.entry_for(*source, config));
  }
  return {entries.begin(), entries.end()};
}

Candidates forecast_entries(Survey& survey, const Operation& operation, const DeviceFacts& device,
                            std::span<const size_t> entries, size_t count, size_t most) {
  const Calibration calibration = CostFit(survey).calibration(entries);
  std::optional<Portfolio> portfolio;
  if (!calibration.shapes.empty()) portfolio.emplace(operation, calibration, device);

  Candidates all(count);
  for_each_index(count, [&](size_t index) {
    Survey::Shape& shape = survey.shapes[index];
    const auto around = portfolio ? portfolio->surroundings(shape.position) : Surroundings();
    for (size_t place = 0; place < entries.size() && !shape.is_skipped; ++place) {
      const Calibration::Entry& entry = calibration.entries[place];
      const Template* source = find_template(shape.templates, entry.template_name);
      if (source == nullptr) continue;
      const double correction = portfolio ? portfolio->correction(place, around) : 0;
      for (Config& config : source->fitted(entry.config)) {
        const auto tried = shape.trials.find(trial_key(*source, config));
        if (tried == shape.trials.end()) {
          const double seconds = seconds_with_separator(source->cost(config), entry.weights, correction);
          all[index].push_back(
              {source, index < survey.measured ? std::move(config) : Config(), seconds, entries[place]});
        } else if (Survey::Trial& trial = tried->second; trial.seconds) {
          if (std::ranges::count(trial.entries, entries[place]) == 0) trial.entries.push_back(entries[place]);
          all[index].push_back({source, std::move(config), *trial.seconds, entries[place], true});
        }
      }
    }
    keep_best_of_each_template(all[index], most);
  });
  return all;
}

Candidates forecast_neighbours(const Survey& survey, size_t count) {
  const CostFit fit(survey);
  const auto forecast = [&](const Template& source, const Config& config) {
    return seconds_with_separator(source.cost(config), fit.weights_of(source.name(), source.portfolio_form(config)), 0);
  };
  Candidates all(count);
  for_each_index(count, [&](size_t index) {
    const Survey::Shape& shape = survey.shapes[index];
    if (shape.is_skipped) return;
    std::mt19937_64 random(index * 1000 + shape.trials.size());
    std::normal_distribution<double> noise(0, neighbour_noise);
    std::set<std::string> seen;
    for (const Survey::Trial* parent : shape.leaders(parents)) {
      const Template& source = *parent->source;
      const double scale = parent->seconds.value() / forecast(source, parent->config);
      const ParameterGrid grid(source, source.parameters());
      for (const uint64_t neighbour : grid.neighbours(grid.nearest(parent->config))) {
        for (Config& config : source.fitted(source.portfolio_form(grid.config(neighbour)))) {
          const std::string key = trial_key(source, config);
          if (shape.trials.contains(key) || !seen.insert(key).second) continue;
          const double seconds = forecast(source, config) * scale * std::exp(noise(random));
          all[index].push_back({&source, std::move(config), seconds, std::nullopt});
        }
      }
    }
    keep_best_of_each_template(all[index], most_neighbours);
  });
  return all;
}

}  // namespace autotune
