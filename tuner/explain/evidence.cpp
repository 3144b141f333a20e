#include "explain/evidence.hpp"

#include <unordered_set>

#include "select/keys.hpp"
#include "ship/freshness.hpp"

namespace autotune {
namespace {

constexpr int64_t trusted_streak = 512;

}  // namespace

Evidence::Evidence(const Operation& operation, std::span<const StoredWinner* const> stored, const Archive& archive,
                   Care care)
    : problem(problem_of(stored[0]->winner.key)),
      name(operation.printed_name(problem)),
      work(operation.work(problem)),
      baseline_name(operation.baseline_name()),
      caveats(operation.caveats()),
      database(stored[0]->database),
      winner(stored[0]->winner),
      device(facts_of(winner.key.gpu)),
      ceilings(archive.ceilings(winner.key.gpu)) {
  const db::Candidate& candidate = winner.finalist.candidate;
  if (operation.position(problem)) {
    templates = operation.templates(problem, device);
    const std::vector<db::Verification> verifications = archive.verifications(problem.operation);
    if (operation.verifies_ranges()) verified.emplace(operation, device, candidate.config, verifications);
    rejection = rejection_of(operation, winner, verifications);
  }
  const StoredConfig today(templates, candidate.template_name, candidate.config);
  config = today.config;
  if (today.unchanged_plan(candidate.plan_hash)) source = today.source;

  for (const StoredWinner* each : stored) {
    if (each->winner.finalist.candidate != candidate) continue;
    const db::Database& holder = archive.holding(*each);
    std::vector<db::Trial> all = holder.trials(winner.key);
    if (each == stored[0] || !all.empty()) finalists = holder.finalists(each->winner.race_id);
    if (all.empty()) continue;
    keep_comparable(std::move(all), care);
    break;
  }
}

void Evidence::keep_comparable(std::vector<db::Trial> all, Care care) {
  std::map<std::string, int64_t> streaks;  // Consecutive current trials, by run and template.
  std::unordered_set<std::string> configs;
  std::unordered_map<std::string, size_t> places;
  for (db::Trial& trial : all) {
    const db::Candidate& candidate = trial.candidate;
    const std::string text = candidate.template_name + " " + candidate.config;
    configs.insert(text);
    if (trial.method != winner.method || candidate.first_compiler() != winner.finalist.candidate.first_compiler())
      continue;
    Config its_config = read_config(find_template(templates, candidate.template_name), candidate.config);
    int64_t& streak = streaks[trial.search + candidate.template_name];
    const bool is_trusted = care == Care::Quick && streak >= trusted_streak && candidate != winner.finalist.candidate;
    const std::optional<Plan> plan =
        is_trusted
            ? std::nullopt
            : StoredConfig(templates, candidate.template_name, candidate.config).unchanged_plan(candidate.plan_hash);
    streak = is_trusted || plan ? streak + 1 : 0;
    if (source != nullptr && streak == 0) continue;
    const auto [place, is_new] = places.emplace(text, trials.size());
    if (is_new) trials.emplace_back();
    const std::optional<Occupancy> occupancy =
        occupancy_of(trial, plan ? &plan->launches[plan->main_launch] : nullptr, device);
    trials[place->second] = {std::move(trial), std::move(its_config), occupancy};
  }
  left_out = std::ssize(configs) - std::ssize(trials);
}

const Tried* Evidence::winners_trial() const {
  const auto found = std::ranges::find_if(trials, [&](const Tried& each) {
    return each.trial.timing && each.trial.candidate == winner.finalist.candidate;
  });
  return found == trials.end() ? nullptr : &*found;
}

std::optional<Waves> Evidence::waves() const {
  const Tried* own = winners_trial();
  if (source == nullptr || own == nullptr) return std::nullopt;
  const Plan plan = source->plan(config);
  const Launch& launch = plan.launches[plan.main_launch];
  if (launch.is_grid_a_bound) return std::nullopt;
  return waves_of(own->trial, launch, device);
}

std::vector<Reuse> Evidence::reuse() const { return source != nullptr ? source->reuse(config) : std::vector<Reuse>(); }

}  // namespace autotune
