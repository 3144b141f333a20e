#include "select/rank.hpp"

#include <fmt/core.h>

#include "select/keys.hpp"

namespace autotune {
namespace {

/// As far as one size doubled or halved, which spans any gap in a ladder.
constexpr double farthest_neighbour = 1;
constexpr size_t most_neighbours = 4;

/// The winners of nearby problems, by their own times scaled as their estimates are for this one.
std::multimap<double, Choice> nearest_choices(const Operation& operation, const Problem& problem,
                                              const DeviceFacts& device, const Templates& templates,
                                              const Winners& winners) {
  std::multimap<double, const StoredWinner*> near;
  for (const StoredWinner* stored : winners.of_variant(to_key(problem, device))) {
    const double distance = operation.distance(problem, problem_of(stored->winner.key));
    if (distance > 0 && distance <= farthest_neighbour) near.emplace(distance, stored);
  }
  std::multimap<double, Choice> choices;
  for (const auto& [distance, stored] : near) {
    const auto& [candidate, timing] = stored->winner.finalist;
    const Config config = parse_settings(candidate.config);
    const Template* here = find_template(templates, candidate.template_name);
    if (here == nullptr || here->why_refused(config)) continue;
    const Templates its_own = operation.templates(problem_of(stored->winner.key), device);
    const Template* there = find_template(its_own, candidate.template_name);
    if (there->why_refused(config)) continue;
    const double scale =
        here->estimate(config).value_or(Seconds(1 + distance)) / there->estimate(config).value_or(Seconds(1));
    choices.emplace(timing.seconds * scale,
                    Choice{Match::Nearest, candidate.template_name, config, here->plan(config), stored});
    if (choices.size() == most_neighbours) break;
  }
  return choices;
}

}  // namespace

std::vector<Choice> rank_choices(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                 const Winners& winners, const Log& warn) {
  const Templates templates = operation.templates(problem, device);
  std::vector<Choice> choices;

  for (const StoredWinner* stored : winners.exact(to_key(problem, device))) {
    const db::Candidate& candidate = stored->winner.finalist.candidate;
    const Template* source = find_template(templates, candidate.template_name);
    const Config config = parse_settings(candidate.config);
    if (const Objection objection = source != nullptr ? source->why_refused(config) : "its template is unknown") {
      warn(fmt::format("{}: the winner for {} cannot be used, because {}; tune it again", stored->database,
                       stored->winner.key.sizes, *objection));
      continue;
    }
    choices.push_back({Match::Exact, candidate.template_name, config, source->plan(config), stored});
  }

  for (auto& [seconds, choice] : nearest_choices(operation, problem, device, templates, winners)) {
    choices.push_back(std::move(choice));
  }

  std::multimap<Seconds, Choice> defaults;
  for (const auto& source : templates) {
    for (const Config& config : source->defaults()) {
      if (source->why_refused(config)) continue;
      defaults.emplace(source->estimate(config).value_or(Seconds::max()),
                       Choice{Match::Default, std::string(source->name()), config, source->plan(config)});
    }
  }
  for (auto& [estimate, choice] : defaults) choices.push_back(std::move(choice));
  return choices;
}

}  // namespace autotune
