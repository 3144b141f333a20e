#include "schedule/search.hpp"

#include <algorithm>
#include <utility>

#include "measure/separator.hpp"
#include "process/interrupt.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

/// Later proposals are better informed, so few are queued ahead of the GPU.
constexpr size_t ready_ahead = 2;

/// A search has stalled once so many trials in a row have each been less than 1% faster than the best before them.
constexpr int64_t stalled_trials = 32;
constexpr double least_progress = 1.01;

/// The search of an adjacent problem, such as the last M of a ladder, has done much of the work.
constexpr int64_t trials_after_adjacent = default_trials / 2;

/// A problem with this few FLOPs takes little more than its launch, whatever the config.
constexpr double negligible_flops = 1 << 16;
constexpr int64_t trials_for_negligible = default_trials / 4;

/// The clocks take about this many trials to recover from a race at the power limit, and meanwhile lose up to a fifth.
constexpr size_t throttled_trials = 12;
constexpr double most_throttling = 1.25;

constexpr Seconds shortest_race{0.2};
constexpr double race_share = 0.1;

/// The most of a budget that is reserved for the race.
constexpr double most_race_share = 0.3;

std::optional<Seconds> time_of(const db::Trial& trial) {
  return trial.timing ? std::optional(Seconds(trial.timing->seconds)) : std::nullopt;
}

}  // namespace

Search::Search(const TuneJob& job, const TunerServices& services, const Templates& templates, std::string description,
               const std::vector<Entry>& stored_winners)
    : job_(job),
      services_(services),
      templates_(templates),
      description_(std::move(description)),
      space_(templates, job.options.narrowing),
      hints_(job, services),
      compile_budget_(space_, services.builder),
      strategy_(make_strategy(job.options.strategy, space_, job.options.seed,
                              std::bind_front(&CompileBudget::cost, &compile_budget_))),
      trial_log_(services, job, description_),
      final_race_(job, services, trial_log_),
      incumbent_(stored_winners.empty() ? std::nullopt : std::optional(stored_winners[0])),
      test_cases_(job, services.builder) {
  const Count valid = strategy_->count();
  planned_ = valid.limit(job.options.trials_among(valid.value));
  const bool follows_adjacent = may_end_early() && !incumbent_ && hints_.has_adjacent_sibling(trials_after_adjacent);
  if (follows_adjacent) planned_ = std::min(planned_, trials_after_adjacent);
  if (may_end_early() && job.operation.work(job.problem).flops <= negligible_flops)
    planned_ = std::min(planned_, trials_for_negligible);
  compile_budget_.plan_for(planned_);
  remember_earlier_trials();
  unproposed_ = planned_ - resumed_;
  // Hold some trials back until the rest finish, or the last kernels to compile would never have their launch options
  // tuned.
  held_back_ = planned_ < default_trials / 2 ? 0 : std::min(planned_, default_trials * 2) / 4;

  test_cases_.submit(job.problem);
  if (job.options.method.separate_calls) services.builder.submit(Separator::kernel(job.device));
  for (const Entry& stored_winner : stored_winners) start(stored_winner, std::nullopt);
  for (const db::Candidate& disputed : trial_log_.disputed())
    queue(Entry::revive(disputed, templates, services.builder).value(), std::nullopt);
  consider_cached_leaders();
  // A repeated or longer search asks for more than the cached binaries.
  const std::optional<Seconds> best_estimate = strategy_->best_estimate();
  const bool wants_more = incumbent_ || planned_ > default_trials;
  // Compilers that would idle during a race may as well explore, but a ladder's races are shorter than its compiles.
  const bool explores = job.predecessor && !follows_adjacent;
  if (best_estimate && hints_.has_close_sibling() && !explores && !wants_more)
    compile_budget_.prefer_cached(*best_estimate);
  suggest_winners();
  propose(services.builder.jobs());
}

db::Race Search::run(std::optional<Seconds> budget, Progress& progress, const IdleCallback& during_race) {
  started_at_ = Clock::now();
  try {
    progress.search_started(strategy_->count(), planned_, resumed_);
    // A user's source may have a mistake, or never finish compiling.
    if (const std::string log = job_.operation.verifies_ranges() ? test_cases_.failure_log(job_.problem) : "";
        !log.empty()) {
      throw_if_interrupted();
      throw Failure(Cause::Compiler, log);
    }
    trial_log_.prepare(services_.measurer);
    const bool is_whole = try_all(budget, progress);
    if (is_whole) retime_first_trials();
    runs_hot_ = job_.runs_hot(final_race_.best_time().value_or(Seconds::max()));
    const Seconds spent = Clock::now() - started_at_;
    const Seconds left = budget ? std::max(*budget - spent, *budget * most_race_share / 2) : Seconds::max();
    if (!budget) services_.measurer.use_spare_time();
    db::Race race = final_race_.race(incumbent_, std::max(shortest_race, spent * race_share), left, progress, [&] {
      trial_log_.commit();
      if (during_race) during_race();
    });
    trial_log_.commit();
    race.search = description_;
    race.partial = !is_whole;
    return race;
  } catch (...) {
    trial_log_.commit();
    throw;
  }
}

/// Gives the strategy all earlier trials. Only those from an unfinished run of this same search count towards its
/// limit.
void Search::remember_earlier_trials() {
  for (const auto& [identity, trial] : trial_log_.earlier()) {
    const std::optional<Entry> entry = Entry::revive(trial.candidate, templates_, services_.builder);
    if (!entry || entry->candidate != trial.candidate || (trial.timing && trial_log_.is_barred(*entry))) continue;
    const std::optional<Point> point = space_.find(entry->source->name(), entry->config);
    if (!point || !strategy_->remember(*point, time_of(trial))) continue;
    trial_log_.note_failure(trial);
    if (trial.timing) final_race_.offer(*entry, *time_of(trial));
    if (!trial_log_.is_of_this_search(trial)) continue;
    compile_budget_.note_trial(*point);
    resumed_ = std::min(resumed_ + 1, planned_);
  }
}

void Search::consider_cached_leaders() {
  for (const db::Candidate& leader : hints_.leaders()) {
    const std::optional<Point> point = space_.find_near(leader.template_name, parse_settings(leader.config));
    if (point && compile_budget_.note_cached(*point)) strategy_->consider(*point);
  }
}

void Search::suggest_winners() {
  for (const db::Candidate& winner : hints_.winners()) {
    const std::optional<Point> point = space_.find_near(winner.template_name, parse_settings(winner.config));
    if (point && (!compile_budget_.is_cache_only() || compile_budget_.cost(*point) < last_resort))
      strategy_->suggest(*point);
  }
}

void Search::propose(size_t most_ready) {
  while (unproposed_ > 0) {
    throw_if_interrupted();
    const auto ready = static_cast<size_t>(
        std::ranges::count_if(pending_, [](const Pending& each) { return each.submission.build.is_ready(); }));
    if (pending_.size() == ready && unproposed_ <= held_back_) held_back_ = 0;
    if (ready > most_ready || pending_.size() - ready >= services_.builder.jobs() || unproposed_ <= held_back_) return;
    std::optional<Point> point = strategy_->propose();
    if (point && is_not_worth_compiling(*point)) point.reset();
    unproposed_ = point ? unproposed_ - 1 : 0;
    if (point) start({space_.template_of(*point), space_.config(*point), services_.builder}, point);
  }
}

/// Estimates are what make a search's early trials good enough, unless the user has asked for a number of them.
bool Search::may_end_early() const {
  return !job_.options.trials && job_.options.strategy == SearchOptions().strategy && job_.operation.has_estimates();
}

/// A template with few launch options runs out of cheap trials. Its search then ends, unless it is making progress.
bool Search::is_not_worth_compiling(Point point) {
  return may_end_early() && trials_without_progress_ >= stalled_trials && compile_budget_.cost(point) >= last_resort;
}

void Search::start(const Entry& entry, std::optional<Point> point) {
  if (point) compile_budget_.note_trial(*point);
  const std::optional<db::Trial> earlier = trial_log_.recall(entry);
  if (!earlier) return queue(entry, point);
  trial_log_.note_failure(*earlier);
  observe(entry, point, *earlier);
  if (point) ++resumed_;
}

void Search::queue(const Entry& entry, std::optional<Point> point) {
  pending_.push_back({{entry, services_.builder}, point});
  test_cases_.submit(job_.operation.for_config(job_.problem, entry.config));
}

/// Returns false if the budget ended the search.
bool Search::try_all(std::optional<Seconds> budget, Progress& progress) {
  suggest_winners();  // The previous problem may have finished since the constructor ran.
  compile_budget_.start_quota();
  bool is_whole = true;
  for (propose(ready_ahead); !pending_.empty(); propose(0)) {
    throw_if_interrupted();
    trial_log_.commit_if_due();
    if (const std::optional<Seconds> best = final_race_.best_time(); budget && best && is_whole) {
      const Seconds race_reserve = std::min(*budget * most_race_share, Seconds(1) + 60 * *best);
      is_whole = Clock::now() - started_at_ + race_reserve <= *budget;
    }
    if (!is_whole) {
      // A stored winner that was not tried would be replaced unbeaten.
      unproposed_ = 0;
      pending_.remove_if([](const Pending& each) { return each.point.has_value(); });
      if (pending_.empty()) break;
    }
    const auto ready =
        std::ranges::find_if(pending_, [](const Pending& each) { return each.submission.build.is_ready(); });
    if (ready == pending_.end()) {
      if (!budget) services_.measurer.use_spare_time();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      continue;
    }
    const db::Trial trial = ready->submission.trial(measure(ready->submission));
    trial_log_.add(ready->submission.entry, trial);
    const bool is_best = observe(ready->submission.entry, ready->point, trial);
    if (ready->point) progress.trial_finished(trial, is_best);
    if (job_.predecessor && job_.predecessor->runs_hot && trial.timing && first_trials_.size() < throttled_trials)
      first_trials_.emplace_back(std::move(ready->submission), *time_of(trial));
    pending_.erase(ready);
  }
  return is_whole;
}

/// The first trials are the search's best guesses, and a throttled clock must not keep them out of the race.
void Search::retime_first_trials() {
  for (const auto& [submission, first_time] : first_trials_) {
    if (first_time > most_throttling * final_race_.best_time().value()) continue;
    throw_if_interrupted();
    const db::Trial trial = submission.trial(measure(submission));
    if (!trial.timing) {
      trial_log_.add(submission.entry, trial);
    } else if (*time_of(trial) < first_time) {
      final_race_.offer(submission.entry, *time_of(trial));
    }
  }
}

Outcome Search::measure(const Submission& submission) {
  std::string log = submission.build.failure_log();
  if (log.empty() && job_.operation.verifies_ranges())
    log = test_cases_.failure_log(job_.operation.for_config(job_.problem, submission.entry.config));
  if (!log.empty()) return {Status::CompileFailed, {}, std::move(log)};
  return services_.measurer.measure(submission.contestant(), final_race_.best_time().value_or(Seconds::max()),
                                    submission.entry.time_limit(job_.options), [this] { propose(ready_ahead); });
}

/// Returns whether the entry is the fastest so far.
bool Search::observe(const Entry& entry, std::optional<Point> point, const db::Trial& trial) {
  const std::optional<Seconds> time = time_of(trial);
  if (point) {
    strategy_->observe(*point, time);
  } else if (!time && incumbent_ && entry.has_config_of(*incumbent_)) {
    retry_or_drop_incumbent(trial);
  }
  const bool is_progress = time && *time * least_progress < final_race_.best_time().value_or(Seconds::max());
  trials_without_progress_ = is_progress ? 0 : trials_without_progress_ + 1;
  return time && final_race_.offer(entry, *time);
}

/// A failure may be the machine's fault, so one alone does not cost the stored winner its place.
void Search::retry_or_drop_incumbent(const db::Trial& trial) {
  if (trial.status != name_of(Status::WrongAnswer) && !std::exchange(incumbent_failed_once_, true)) {
    test_cases_.submit(job_.operation.for_config(job_.problem, incumbent_->config));
    pending_.push_front({{*incumbent_, services_.builder}, std::nullopt});
  } else if (trial.status == name_of(Status::OutOfMemory)) {
    throw Failure(Cause::OutOfMemory, "the stored winner stays, as it could not be measured: " + trial.message);
  } else {
    incumbent_.reset();
  }
}

}  // namespace autotune
