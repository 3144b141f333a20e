#include "schedule/hints.hpp"

#include <algorithm>
#include <tuple>

#include "select/keys.hpp"
#include "select/neighbourhood.hpp"
#include "select/rank.hpp"

namespace autotune {
namespace {

constexpr size_t most_hints = 6;
constexpr size_t most_portfolio_hints = 8;
constexpr size_t leaders_per_sibling = 80;
constexpr double farthest_hint = 7.5;
constexpr double farthest_close_sibling = 3;

bool are_adjacent(const Settings& one, const Settings& other) {
  const auto [mine, theirs] = std::ranges::mismatch(one, other);
  if (mine == one.end() || theirs == other.end() || !std::equal(mine + 1, one.end(), theirs + 1, other.end()))
    return false;
  const auto [low, high] = std::minmax({integer(one, mine->name), integer(other, theirs->name)});
  return high <= 2 * low;
}

}  // namespace

Hints::Hints(const TuneJob& job, const TunerServices& services) : job_(job), database_(services.database) {
  const Neighbourhood around(job.operation, job.problem, job.device, {farthest_hint, true});
  database_.for_each_key(job.problem.operation, [&](const db::Key& key) {
    const Problem problem = problem_of(key);
    const std::optional<Position> position = job.operation.position(problem);
    const auto apart = position ? around.distance_to(*position, key.gpu) : std::nullopt;
    if (!apart || (nearest_.size() == most_hints && *apart >= nearest_.rbegin()->first)) return;
    // A calibration's shapes have trials, but no search has looked for their best.
    const bool is_racing = job.predecessor && job.predecessor->problem == problem;
    if (*apart == 0 || is_racing || database_.winner(key)) nearest_.emplace(*apart, key);
    if (nearest_.size() > most_hints) nearest_.erase(std::prev(nearest_.end()));
  });
  const Winners& others = services.other_databases;
  for (const auto& [apart, stored] : around.winners(others)) {
    if (elsewhere_.size() < most_hints) elsewhere_.emplace(apart, stored->winner.finalist.candidate);
  }
  Shortlist shortlist(job.operation, job.problem, job.device, others, ignore_warning);
  if (shortlist.portfolio() != nullptr) {
    for (const Guess& guess : shortlist.guesses(Shortlist::Breadth::Promising)) {
      if (guess.is_of_portfolio && forecast_best_.size() < most_portfolio_hints)
        forecast_best_.push_back({std::string(guess.source->name()), to_text(guess.config)});
    }
  }
  if (elsewhere_.empty()) return;
  // The new winner will override the library's current choice, so it must beat that choice.
  const auto choice = first_choice(job.operation, job.problem, job.device, others);
  if (choice) elsewhere_.emplace(0, db::Candidate{choice->template_name, to_text(choice->config)});
}

std::vector<db::Candidate> Hints::winners() const {
  std::multimap<double, db::Candidate> all = elsewhere_;
  for (const auto& [distance, key] : nearest_) {
    if (const auto winner = database_.winner(key)) all.emplace(distance, winner->finalist.candidate);
  }
  std::vector<db::Candidate> winners;
  for (const auto& [distance, winner] : all) {
    if (winners.size() < most_hints) winners.push_back(winner);
  }
  winners.insert(winners.end(), forecast_best_.begin(), forecast_best_.end());
  return winners;
}

bool Hints::is_sibling(const db::Key& key) const {
  return key.variant == to_text(job_.problem.variant) && key.gpu.architecture == job_.device.architecture;
}

bool Hints::has_close_sibling() const {
  // At distance 0 is the problem itself, if its search was interrupted.
  return std::any_of(nearest_.upper_bound(0), nearest_.upper_bound(farthest_close_sibling),
                     [&](const auto& entry) { return is_sibling(entry.second); });
}

bool Hints::has_adjacent_sibling(int64_t least_trials) const {
  return std::ranges::any_of(nearest_, [&](const auto& entry) {
    const db::Key& key = entry.second;
    return is_sibling(key) && are_adjacent(problem_of(key).sizes, job_.problem.sizes) &&
           std::ssize(database_.trials(key)) >= least_trials;
  });
}

std::vector<db::Candidate> Hints::leaders() const {
  const db::Method method = job_.options.method.stored();
  std::vector<db::Candidate> leaders;
  for (const auto& [distance, key] : nearest_) {
    if (!is_sibling(key)) continue;
    std::vector<db::Trial> trials = database_.trials(key);
    std::erase_if(trials, [](const db::Trial& trial) { return !trial.timing; });
    // Each method's trials are ranked among themselves, and those of this search's method come first.
    std::ranges::stable_sort(trials, {}, [&](const db::Trial& trial) {
      return std::tuple(trial.method != method, trial.method, trial.timing.value().seconds);
    });
    trials.resize(std::min(trials.size(), leaders_per_sibling));
    for (const db::Trial& trial : trials) leaders.push_back(trial.candidate);
  }
  return leaders;
}

}  // namespace autotune
