#include "schedule/trial_log.hpp"

#include <fmt/core.h>

#include "select/keys.hpp"
#include "select/wrong_answers.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string identity(const db::Candidate& candidate) {
  return fmt::format("{}\n{}\n{}\n{}", candidate.template_name, candidate.config, candidate.plan_hash,
                     candidate.first_compiler());
}

std::string with_crash_hint(const Operation& operation, const std::string& message) {
  const std::string hint = operation.crash_hint();
  return hint.empty() ? message : message + "; " + hint;
}

}  // namespace

TrialLog::TrialLog(const TunerServices& services, const TuneJob& job, const std::string& search)
    : job_(job),
      database_(services.database),
      verifications_(job, services),
      key_(to_key(job.problem, job.device)),
      method_(job.options.method.stored()),
      search_hash_(hash_text(search).substr(0, 16)) {
  for (db::Trial& trial : job.options.force ? std::vector<db::Trial>() : database_.trials(key_)) {
    const std::string name = identity(trial.candidate);
    const bool is_verdict = trial.timing || trial.status == name_of(Status::WrongAnswer);
    if (trial.method == method_ && is_verdict) earlier_[name] = std::move(trial);
  }
  for (const VerificationRecord::Fault& fault : verifications_.faults_here()) {
    const db::Verification& stored = fault.stored;
    const Templates templates = job.operation.templates(job.problem, job.device);
    const auto entry = Entry::revive({stored.operation, stored.config}, templates, services.builder);
    if (!entry) continue;
    const db::Candidate& candidate = entry->candidate;
    if (stored.status == name_of(Status::Disputed) &&
        stored.config != default_config_of(job, job.operation.for_config(job.problem, entry->config)))
      disputed_.push_back(candidate);
    if (const std::optional<db::Trial> earlier = recall(*entry); fault.is_final && (!earlier || earlier->timing))
      earlier_[identity(candidate)] = {.candidate = candidate, .status = stored.status, .message = stored.message};
  }
}

void TrialLog::prepare(Measurer& measurer) {
  try {
    measurer.prepare(job_.problem, job_.options.method);
  } catch (const Failure& failure) {
    if (verifications_.blame_reference(job_.problem, failure)) verifications_.commit();
    if (failure.cause() != Cause::Cuda) throw;
    throw Failure(Cause::Cuda, with_crash_hint(job_.operation, failure.what()));
  }
}

std::optional<db::Trial> TrialLog::recall(const Entry& entry) const {
  if (const db::Verification* wrong = wrong_answer_of(*entry.source, entry.config, verifications_.all()))
    return db::Trial{.candidate = entry.candidate, .status = wrong->status, .message = describe_fault(*wrong)};
  const auto found = earlier_.find(identity(entry.candidate));
  return found != earlier_.end() ? std::optional(found->second) : std::nullopt;
}

bool TrialLog::is_barred(const Entry& entry) const {
  return wrong_answer_of(*entry.source, entry.config, verifications_.all()) != nullptr;
}

void TrialLog::add(const Entry& entry, db::Trial trial) {
  const auto status = static_cast<Status>(index_of_name("status", trial.status, status_names));
  if (status == Status::Crashed) trial.message = with_crash_hint(job_.operation, trial.message);
  trial.message = verifications_.add_failure(job_.problem, trial.candidate.config, status, trial.message);
  if (status == Status::WrongAnswer && !job_.operation.verifies_ranges())
    verifications_.add(make_wrong_answer(job_.problem, job_.device, *entry.source, entry.config, trial.message));
  note_failure(trial);
  trial.method = method_;
  trial.search = search_hash_;
  if (uncommitted_.empty()) waiting_since_ = Clock::now();
  uncommitted_.push_back(std::move(trial));
  if (status != Status::Disputed) return;
  throw Failure(Cause::Internal, uncommitted_.back().message +
                                     ". Nothing says which of them is right; correct the kernel, or give the manifest "
                                     "a [[reference]] or an expected file");
}

void TrialLog::commit_if_due() {
  if (Clock::now() - waiting_since_ >= std::chrono::seconds(1)) commit();
}

void TrialLog::commit() {
  verifications_.commit();  // First, so that no wrong answer is ever stored as a trial alone.
  database_.add_trials(key_, uncommitted_);
  uncommitted_.clear();
}

void TrialLog::note_failure(const db::Trial& trial) {
  has_compiled_none_ &= trial.status == name_of(Status::CompileFailed);
  if (trial.timing || !first_failure_.empty()) return;
  first_failure_ =
      fmt::format("{} {}: {}: {}", trial.candidate.template_name, trial.candidate.config, trial.status, trial.message);
}

}  // namespace autotune
