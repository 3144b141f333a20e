#include "calibrate/trial_runner.hpp"

#include <algorithm>

#include "process/interrupt.hpp"
#include "schedule/verification_log.hpp"
#include "select/keys.hpp"
#include "select/wrong_answers.hpp"

namespace autotune {
namespace {

/// A submission holds its cubins.
constexpr size_t most_submitted = 600;
constexpr size_t submissions_per_trial = 8;

}  // namespace

TrialRunner::TrialRunner(Survey& survey, const DeviceFacts& device, const SearchOptions& options,
                         const TunerServices& services)
    : survey_(survey),
      device_(device),
      options_(options),
      services_(services),
      verifications_(stored_verifications(services.database, services.other_databases)) {}

void TrialRunner::recall_stored_trials() {
  for (size_t shape = 0; shape < survey_.measured; ++shape) {
    for (const db::Trial& trial : services_.database.trials(to_key(survey_.shapes[shape].problem, device_))) {
      // Any other failure may have been the machine's fault.
      const bool is_verdict = trial.timing || trial.status == name_of(Status::WrongAnswer);
      if (!is_verdict || trial.method != options_.method.stored()) continue;
      const auto entry = Entry::revive(trial.candidate, survey_.shapes[shape].templates, services_.builder);
      if (!entry || entry->candidate != trial.candidate) continue;
      // A search of the same problem may have left configs that no entry gives.
      if (std::ranges::count(entry->source->fitted(entry->source->portfolio_form(entry->config)), entry->config) == 0)
        continue;
      const bool is_right = trial.timing && wrong_answer_of(*entry->source, entry->config, verifications_) == nullptr;
      survey_.add_trial(shape, *entry->source, entry->config,
                        is_right ? std::optional(trial.timing->seconds) : std::nullopt, std::nullopt);
    }
  }
}

bool TrialRunner::run(const Candidates& candidates, Clock::time_point deadline, Progress& progress,
                      const std::function<void(size_t)>& after_shape) {
  pending_.clear();
  submitted_ = 0;
  for (size_t shape = 0; shape < candidates.size(); ++shape) {
    for (const Candidate& candidate : candidates[shape]) pending_.push_back({shape, &candidate, std::nullopt});
  }
  if (!pending_.empty()) progress.search_started({std::ssize(pending_)}, std::ssize(pending_), 0);
  try {
    const bool is_whole = run_all(deadline, progress, after_shape);
    commit();
    return is_whole;
  } catch (...) {
    commit();
    throw;
  }
}

bool TrialRunner::run_all(Clock::time_point deadline, Progress& progress,
                          const std::function<void(size_t)>& after_shape) {
  for (size_t shape = 0; shape < survey_.measured; ++shape) {
    for (; !pending_.empty() && pending_.front().shape == shape; pending_.pop_front(), --submitted_) {
      throw_if_interrupted();
      if (Clock::now() > deadline) return false;
      do {
        compile_ahead();
      } while (!pending_.front().submission.value().build.is_ready(std::chrono::milliseconds(2)));
      throw_if_interrupted();  // An interrupt ends the compilers too, which is not the config's fault.
      if (prepare(shape)) progress.trial_finished(measure(pending_.front()), false);
    }
    throw_if_interrupted();
    if (after_shape && Clock::now() > deadline) return false;
    if (after_shape) after_shape(shape);
  }
  return true;
}

bool TrialRunner::prepare(size_t shape) {
  Survey::Shape& wanted = survey_.shapes[shape];
  try {
    if (!wanted.is_skipped) services_.measurer.prepare(wanted.problem, options_.method);
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::OutOfMemory) throw;
    wanted.is_skipped = true;
  }
  return !wanted.is_skipped;
}

/// Submits only what keeps the compilers busy, since they would go on with it after the deadline.
void TrialRunner::compile_ahead() {
  const size_t end = std::min({pending_.size(), most_submitted, submitted_ + submissions_per_trial});
  for (; submitted_ < end && (submitted_ == 0 || services_.builder.backlog() < services_.builder.jobs());
       ++submitted_) {
    const Candidate& candidate = *pending_[submitted_].candidate;
    pending_[submitted_].submission.emplace(Entry(*candidate.source, candidate.config, services_.builder),
                                            services_.builder);
  }
}

db::Trial TrialRunner::measure(const Pending& pending) {
  const Submission& submission = pending.submission.value();
  const std::vector<const Survey::Trial*> fastest = survey_.shapes[pending.shape].fastest();
  Outcome outcome{Status::CompileFailed, {}, submission.build.failure_log()};
  const Entry& entry = submission.entry;
  if (const db::Verification* wrong = wrong_answer_of(*entry.source, entry.config, verifications_)) {
    outcome = {Status::WrongAnswer, {}, wrong->message};
  } else if (outcome.message.empty()) {
    outcome = services_.measurer.measure(submission.contestant(),
                                         fastest.empty() ? Seconds::max() : Seconds(fastest[0]->seconds.value()),
                                         entry.time_limit(options_), [this] {
                                           compile_ahead();
                                           if (Clock::now() - committed_at_ > std::chrono::seconds(1)) commit();
                                         });
    throw_if_interrupted();
    if (outcome.status == Status::WrongAnswer) {
      verifications_.push_back(make_wrong_answer(survey_.shapes[pending.shape].problem, device_, *entry.source,
                                                 entry.config, outcome.message));
      services_.database.add_verifications({&verifications_.back(), 1});
    }
  }
  db::Trial trial = submission.trial(outcome);
  trial.method = options_.method.stored();
  uncommitted_[pending.shape].push_back(trial);
  if (outcome.status != Status::OutOfMemory) {
    survey_.add_trial(pending.shape, *entry.source, entry.config,
                      trial.timing ? std::optional(trial.timing->seconds) : std::nullopt, pending.candidate->entry);
  }
  return trial;
}

void TrialRunner::commit() {
  std::vector<std::pair<db::Key, std::vector<db::Trial>>> by_problem;
  for (auto& [shape, trials] : std::exchange(uncommitted_, {}))
    by_problem.emplace_back(to_key(survey_.shapes[shape].problem, device_), std::move(trials));
  services_.database.add_trials(by_problem);
  committed_at_ = Clock::now();
}

}  // namespace autotune
