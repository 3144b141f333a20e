#include "select/rank.hpp"

#include <fmt/core.h>

#include "select/keys.hpp"

namespace autotune {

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
