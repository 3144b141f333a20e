#include "select/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "select/forecast_method.hpp"
#include "select/keys.hpp"
#include "select/neighbourhood.hpp"
#include "select/wrong_answers.hpp"
#include "support/failure.hpp"

namespace autotune {

std::string_view name_of(Match match) {
  switch (match) {
    case Match::Exact:
      return "exact";
    case Match::OtherGpu:
      return "other_gpu";
    case Match::Nearest:
      return "nearest";
    case Match::Calibrated:
      return "calibrated";
    case Match::Borrowed:
      return "borrowed";
    default:
      return "default";
  }
}

std::string_view name_of(Speedup::Basis basis) {
  constexpr std::array<std::string_view, 3> names{"unknown", "forecast", "measured"};
  return names.at(static_cast<size_t>(basis));
}

const std::string* Origin::database() const {
  return winner != nullptr ? &winner->database : calibration != nullptr ? &calibration->database : nullptr;
}

std::string Origin::describe() const {
  if (calibration != nullptr) {
    const db::Calibration& row = calibration->row;
    return fmt::format("{}: the {}portfolio of {}{}, in {}", name_of(match), row.partial ? "partial " : "", row.kind,
                       match == Match::Borrowed ? fmt::format(" on {} ({} SMs)", row.gpu.name, row.gpu.sm_count) : "",
                       calibration->database);
  }
  if (winner == nullptr) return "default: no stored winner or calibration suits this problem and GPU better";
  const db::Key& key = winner->winner.key;
  const std::string whose = match == Match::Exact ? ""
                            : match == Match::OtherGpu
                                ? fmt::format("the winner on {} ({} SMs), ", key.gpu.name, key.gpu.sm_count)
                                : fmt::format("from the winner of {}, ", key.sizes);
  return fmt::format("{}: {}race {} of {}", name_of(match), whose, winner->winner.race_id, winner->database);
}

Ranking::Ranking(const Operation& operation, Problem problem, const DeviceFacts& device, const Winners& winners,
                 Log warn, PlanLimits limits)
    : operation_(operation),
      problem_(std::move(problem)),
      device_(device),
      winners_(winners),
      warn_(std::move(warn)),
      limits_(std::move(limits)) {
  const db::Key key = to_key(problem_, device);
  for (const StoredWinner* stored : winners.on_any_gpu(key)) {
    if (stored->winner.key.gpu.architecture == device.architecture) winners_left_.push_back(stored);
  }
  std::ranges::stable_partition(winners_left_,
                                [&](const StoredWinner* stored) { return stored->winner.key.gpu.is(key.gpu); });
}

std::optional<Choice> Ranking::next() {
  std::optional<Choice> choice = next_winner();
  if (!choice) choice = next_guess();
  if (choice && with_more_scratch_ && with_more_scratch_->basis == Speedup::Basis::Measured) {
    // No plan is expected to beat the problem's winner.
    choice->speedup.ratio = std::min(choice->speedup.ratio, with_more_scratch_->ratio);
    choice->speedup.assured_ratio = std::min(choice->speedup.assured_ratio, with_more_scratch_->ratio);
  }
  if (choice) return choice;
  if (std::exchange(has_ended_, true)) return std::nullopt;
  std::optional<Plan> plan = operation_.last_resort(problem_, device_);
  if (!plan || !is_within_limits(*plan)) return std::nullopt;
  return Choice{{}, std::string(last_resort_name), {}, std::move(*plan)};
}

std::optional<Choice> Ranking::hopeless_choice() {
  const db::Gpu gpu = identity_of(device_);
  if (!winners_left_.empty() && winners_left_.front()->winner.key.gpu.is(gpu)) return std::nullopt;
  const Shortlist& shortlist = own_approach().shortlist;
  const StoredCalibration* calibration = shortlist.calibration();
  if (calibration == nullptr || !calibration->row.gpu.is(gpu)) return Choice();
  if (const std::optional<SpeedupForecast>& forecast = shortlist.speedup()) {
    const Seconds usual = forecast->usual_time - separator_time(default_method());
    if (forecast_speedup(shortlist, usual, usual).is_clearly_faster()) return std::nullopt;
  }
  constexpr size_t entries_for_a_rough_time = 8;
  const std::optional<Seconds> time = shortlist.best_of_portfolio(entries_for_a_rough_time);
  const Speedup rough = forecast_speedup(shortlist, time, time.value_or(Seconds()));
  if (rough.is_clearly_faster()) return std::nullopt;
  return Choice{.origin = {Match::Calibrated, nullptr, calibration}, .speedup = rough};
}

std::optional<Choice> Ranking::next_winner() {
  while (!winners_left_.empty()) {
    const StoredWinner* stored = winners_left_.front();
    winners_left_.pop_front();
    const bool is_exact = stored->winner.key.gpu.is(identity_of(device_));
    const db::Candidate& candidate = stored->winner.finalist.candidate;
    const Templates templates = operation_.templates(problem_, device_);
    const auto [source, config, refusal] = StoredConfig(templates, candidate.template_name, candidate.config);
    std::optional<std::string> objection(refusal);
    if (!objection) objection = why_unverified(*stored);
    if (const auto* wrong = objection ? nullptr : wrong_answer_of(*source, config, winners_.verifications()))
      objection = "it failed verification " + describe_fault(*wrong);
    if (objection) {
      if (is_exact) warn_of(*stored, *objection);
      continue;
    }
    Plan plan = source->plan(config);
    if (is_within_limits(plan)) {
      const Speedup speedup = speedup_of(*stored, *source, config, plan);
      return Choice{{is_exact ? Match::Exact : Match::OtherGpu, stored},
                    candidate.template_name,
                    config,
                    std::move(plan),
                    {},
                    speedup};
    }
    has_missed_winner_ |= is_exact && plan.scratch_bytes <= limits_.scratch_bytes;
    if (is_first_beyond_scratch(plan)) with_more_scratch_ = speedup_of(*stored, *source, config, plan);
  }
  return std::nullopt;
}

Speedup Ranking::speedup_of(const StoredWinner& stored, const Template& source, const Config& config,
                            const Plan& plan) const {
  const db::Winner& winner = stored.winner;
  const std::optional<db::Benchmark>& figures = winner.benchmark;
  // Another process on the GPU may have slowed only the baseline.
  constexpr double most_spread = 0.25;
  const bool is_measured = figures && figures->baseline && figures->timing.seconds > 0 && !winner.lead.noisy &&
                           figures->baseline->spread <= most_spread && winner.method == default_method() &&
                           source.has_stamp(plan, winner.finalist.candidate.plan_hash);
  const double ratio = is_measured ? figures->baseline->seconds / figures->timing.seconds : 0;
  if (is_measured && winner.key.gpu.is(identity_of(device_))) {
    return {Speedup::Basis::Measured, ratio, ratio, Seconds(figures->timing.seconds),
            figures->algorithm.text.empty() ? nullptr : &figures->algorithm};
  }
  const Shortlist shortlist(operation_, problem_, device_, winners_, warn_);
  const Speedup speedup =
      forecast_speedup(shortlist, shortlist.best_of_portfolio(), shortlist.forecast(source, config));
  if (!is_measured) return speedup;
  // This GPU's calibration and the other GPU's measurement must both be favourable.
  return {Speedup::Basis::Forecast, ratio, std::min(speedup.assured_ratio, ratio), Seconds(figures->timing.seconds)};
}

/// `best` is the forecast of the portfolio's best entry, and `own` that of the plan which runs.
Speedup Ranking::forecast_speedup(const Shortlist& shortlist, std::optional<Seconds> best, Seconds own) const {
  const Seconds separator = separator_time(default_method());
  if (!shortlist.speedup() || !best) return {.time = own + separator};
  const auto [expected, assured] = shortlist.speedup().value().at(*best + separator);
  const double share = std::min((*best + separator) / (own + separator), 1.0);
  const bool is_own = shortlist.calibration()->row.gpu.is(identity_of(device_));
  return {Speedup::Basis::Forecast, expected * share, is_own ? assured * share : 0, own + separator};
}

// Ranks as if every kernel were available, so that a pack of a call's kernels runs what a compiler would.
std::optional<Choice> Ranking::next_guess() {
  while (true) {
    // The first guess nearly always runs, so the others are worked out only once it has not.
    if (breadth_ != Shortlist::Breadth::All) {
      breadth_ = breadth_ ? Shortlist::Breadth::All : Shortlist::Breadth::Promising;
      guesses_left_.clear();
      add_guesses(own_approach(), *breadth_);
    }
    if (has_missed_kernel_ && !std::exchange(has_taken_fallbacks_, true)) {
      for (const Fallback& fallback : operation_.fallbacks(problem_, device_))
        add_guesses(add_approach(fallback), Shortlist::Breadth::All);
    }
    if (guesses_left_.empty()) return std::nullopt;
    const Waiting waiting = std::move(guesses_left_.extract(guesses_left_.begin()).mapped());
    const Guess& guess = waiting.guess;
    if (first_guess_ && first_guess_->source == guess.source && first_guess_->config == guess.config) continue;
    if (!first_guess_) first_guess_ = guess;
    if (wrong_answer_of(*guess.source, guess.config, winners_.verifications()) != nullptr) continue;
    Plan plan = waiting.approach->fallback.complete(guess.source->plan(guess.config));
    if (is_first_beyond_scratch(plan)) with_more_scratch_ = speedup_of(waiting);
    if (!is_within_limits(plan)) continue;
    if (guess.origin == nullptr && operation_.verifies_ranges()) warn_of_stale_winners();
    return choice_of(waiting, std::move(plan));
  }
}

Choice Ranking::choice_of(const Waiting& waiting, Plan plan) const {
  const auto& [guess, approach] = waiting;
  Choice choice{{}, std::string(guess.source->name()), guess.config, std::move(plan)};
  if (guess.origin != nullptr) choice.origin = {Match::Nearest, guess.origin};
  if (const StoredCalibration* stored = approach->shortlist.calibration(); guess.is_of_portfolio)
    choice.origin = {stored->row.gpu.is(identity_of(device_)) ? Match::Calibrated : Match::Borrowed, nullptr, stored};
  choice.forecast = forecast_of(waiting);
  choice.speedup = speedup_of(waiting);
  return choice;
}

Seconds Ranking::forecast_of(const Waiting& waiting) const {
  return operation_.has_estimates() ? waiting.guess.forecast + waiting.approach->fallback.time : Seconds();
}

Speedup Ranking::speedup_of(const Waiting& waiting) const {
  return forecast_speedup(approaches_.front().shortlist, best_forecast_, forecast_of(waiting));
}

std::optional<std::string> Ranking::why_unverified(const StoredWinner& stored) const {
  if (!operation_.verifies_ranges()) return std::nullopt;
  const VerificationRecord record(operation_, device_, stored.winner.finalist.candidate.config,
                                  winners_.verifications());
  const Settings sizes = parse_settings(stored.winner.key.sizes);
  if (record.covers(sizes)) return std::nullopt;
  const VerificationRecord::Fault* fault = record.fault_at(sizes);
  return fault != nullptr ? "it failed verification " + describe_fault(fault->stored)
                          : "the source, reference, tolerances or data have changed since it was verified";
}

/// Warns when a default runs because a nearby winner is stale. The problem's own winner was reported earlier.
void Ranking::warn_of_stale_winners() const {
  const std::vector<NearWinner> near = Neighbourhood(operation_, problem_, device_).winners(winners_);
  if (near.empty() || near[0].stored->winner.key.sizes == to_text(problem_.sizes)) return;
  if (const auto cause = why_unverified(*near[0].stored)) warn_of(*near[0].stored, *cause);
}

void Ranking::warn_of(const StoredWinner& stored, const std::string& cause) const {
  warn_(fmt::format("{}: the winner for {} cannot be used, because {}; tune it again", stored.database,
                    stored.winner.key.sizes, cause));
}

void Ranking::require_verified_config() const {
  if (approaches_.empty() || !approaches_.front().shortlist.failed_default()) return;
  const db::Verification& fault = *approaches_.front().shortlist.failed_default();
  std::string shape = to_text(problem_.sizes);
  std::ranges::replace(shape, ' ', ',');
  refuse_input(fmt::format(
      "no config of {} is verified for this call, and the default ({}) failed {}. Correct the kernel, or tune it{}",
      problem_.operation, fault.config, describe_fault(fault), shape.empty() ? "" : " with --shape " + shape));
}

Ranking::Approach& Ranking::own_approach() {
  return approaches_.empty() ? add_approach({problem_, std::identity()}) : approaches_.front();
}

Ranking::Approach& Ranking::add_approach(const Fallback& fallback) {
  return approaches_.emplace_back(
      Approach{fallback, Shortlist(operation_, fallback.problem, device_, winners_, warn_)});
}

void Ranking::add_guesses(Approach& approach, Shortlist::Breadth breadth) {
  for (Guess& guess : approach.shortlist.guesses(breadth)) {
    if (guess.is_of_portfolio && !best_forecast_) best_forecast_ = guess.forecast;
    const Seconds score = guess.score() + approach.fallback.time;
    guesses_left_.emplace(score, Waiting{std::move(guess), &approach});
  }
}

bool Ranking::is_first_beyond_scratch(const Plan& plan) const {
  return !with_more_scratch_ && plan.scratch_bytes > limits_.scratch_bytes;
}

bool Ranking::is_within_limits(const Plan& plan) {
  if (plan.scratch_bytes > limits_.scratch_bytes) return false;
  const bool has_kernels = std::ranges::all_of(plan.launches, limits_.has_kernel, &Launch::kernel);
  has_missed_kernel_ |= !has_kernels;
  return has_kernels;
}

std::optional<Choice> first_choice(const Operation& operation, const Problem& problem, const DeviceFacts& device,
                                   const Winners& winners, int64_t scratch_bytes) {
  return Ranking(operation, problem, device, winners, ignore_warning, {scratch_bytes}).next();
}

}  // namespace autotune
