#include "schedule/final_race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/failure.hpp"

namespace autotune {
namespace {

constexpr size_t finalist_count = 8;

/// The clock may have drifted by 30% between two trials.
constexpr double finalist_margin = 1.45;

/// A trial ends before the GPU reaches its power limit, where tied binaries can diverge. So one binary's launch options
/// must not fill the race.
constexpr int finalists_per_binary = 3;
constexpr double twin_margin = 1.2;

/// Two verifications, one warm-up and three rounds.
constexpr int fewest_calls = 6;

}  // namespace

bool FinalRace::offer(const Entry& entry, Seconds time) {
  const bool is_best = leaders_.empty() || time < leaders_.begin()->first;
  std::erase_if(leaders_, [&](const auto& leader) { return leader.second.has_config_of(entry); });
  leaders_.emplace(time, entry);
  if (leaders_.size() <= finalist_count) return is_best;
  std::map<std::string, int> twins;
  auto dropped = std::prev(leaders_.end());
  const bool is_last_close = dropped->first < leaders_.begin()->first * twin_margin;
  for (auto leader = leaders_.begin(); is_last_close && leader != leaders_.end(); ++leader) {
    if (++twins[leader->second.binary] > finalists_per_binary) dropped = leader;
  }
  leaders_.erase(dropped);
  return is_best;
}

std::optional<Seconds> FinalRace::best_time() const {
  return leaders_.empty() ? std::nullopt : std::optional(leaders_.begin()->first);
}

db::Race FinalRace::race(const std::optional<Entry>& incumbent, Seconds time, Seconds most_time, Progress& progress,
                         const IdleCallback& on_idle) {
  std::vector<Submission> built;
  std::vector<const Submission*> finalists;
  std::vector<Outcome> outcomes;
  // If all finalists fail, race the leaders that were too far behind to qualify.
  for (bool is_first = true; finalists.empty(); is_first = false) {
    if (!is_first && leaders_.empty()) {
      throw Failure(trial_log_.has_compiled_none() ? Cause::Compiler : Cause::Internal,
                    "no config worked. The first to fail was " + trial_log_.first_failure());
    }
    const RaceLength length{std::min(job_.warm_up(best_time().value_or(Seconds::max())), most_time / 2),
                            std::min(time, most_time / 2)};
    built = take_finalists(is_first ? incumbent : std::nullopt, most_time);
    for (const Submission& finalist : built) finalists.push_back(&finalist);
    if (!finalists.empty()) progress.race_started(finalists.size());
    outcomes = race_dropping_failures(
        finalists, services_.measurer, job_.options, length, on_idle,
        [&](const Submission& faulty, const Outcome& outcome) { trial_log_.add(faulty.entry, faulty.trial(outcome)); });
  }

  std::vector<size_t> order(finalists.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    const bool keeps_title = outcomes[i].is_level && incumbent && finalists[i]->entry.has_config_of(*incumbent);
    const Seconds time_in_race(outcomes[i].timing.seconds);
    // At the power limit a race may tie configs that their trials separated, so trial times help to break ties.
    const double lag_in_trial =
        outcomes[i].is_level ? trial_time_of(finalists[i]->entry, time_in_race) / time_in_race : 1;
    return std::tuple(!keeps_title, !outcomes[i].is_level, time_in_race * std::cbrt(lag_in_trial));
  });
  db::Race race{.method = job_.options.method.stored()};
  for (const size_t i : order) race.finalists.push_back({finalists[i]->candidate(), outcomes[i].timing});
  const db::Timing& winner = race.finalists[0].timing;
  if (order.size() > 1) race.lead.margin = race.finalists[1].timing.seconds / winner.seconds - 1;
  race.lead.ties = std::count_if(order.begin() + 1, order.end(), [&](size_t i) { return outcomes[i].is_level; });
  race.lead.noisy = is_noisy(winner, finalists[order[0]]->entry);
  return race;
}

std::vector<Submission> FinalRace::take_finalists(const std::optional<Entry>& incumbent, Seconds most_time) {
  std::vector<Submission> finalists;
  if (incumbent) finalists.emplace_back(*incumbent, services_.builder);
  const Seconds best = best_time().value_or(Seconds(0));
  for (int taken = 0; !leaders_.empty(); ++taken) {
    const auto& [trial_time, entry] = *leaders_.begin();
    if (taken > 0 && (trial_time > finalist_margin * best || (taken + 1) * fewest_calls * best > most_time)) break;
    trial_times_[entry.candidate.plan_hash] = trial_time;
    if (!incumbent || !entry.has_config_of(*incumbent)) finalists.emplace_back(entry, services_.builder);
    leaders_.erase(leaders_.begin());
  }
  std::erase_if(finalists, [&](const Submission& finalist) {
    return !finalist.build.failure_log().empty() || trial_log_.is_barred(finalist.entry);
  });
  return finalists;
}

Seconds FinalRace::trial_time_of(const Entry& finalist, Seconds otherwise) const {
  const auto trial = trial_times_.find(finalist.candidate.plan_hash);
  return trial != trial_times_.end() ? trial->second : otherwise;
}

// Another process on the GPU scatters the samples, or slows all that outlast a time slice. The power limit alone gives
// spreads of up to 15%, and times up to a third longer than a trial's.
bool FinalRace::is_noisy(const db::Timing& timing, const Entry& winner) const {
  const Seconds trial_time = trial_time_of(winner, Seconds(timing.seconds));
  const bool is_hot = job_.runs_hot(trial_time) || job_.arithmetic_time == Seconds(0);
  return timing.spread > (is_hot ? 0.25 : 0.12) || Seconds(timing.seconds) > trial_time * (is_hot ? 1.6 : 1.3);
}

}  // namespace autotune
