#include "schedule/ledger.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "select/keys.hpp"

namespace autotune {
namespace {

std::string identity(const db::Candidate& candidate) {
  return candidate.template_name + "\n" + candidate.config + "\n" + candidate.plan_hash + "\n" + candidate.compiler;
}

}  // namespace

Ledger::Ledger(db::Database& database, const TuneJob& job, const std::string& search)
    : database_(database),
      key_(to_key(job.problem, job.device)),
      cache_(name_of(job.options.cache)),
      search_hash_(hash_text(search).substr(0, 16)) {
  if (job.options.force) return;
  for (db::Trial& trial : database_.trials(key_)) {
    const std::string name = identity(trial.candidate);
    const bool is_verdict = trial.timing || trial.status == name_of(Status::WrongAnswer);
    if (trial.cache == cache_ && is_verdict) earlier_[name] = std::move(trial);
  }
}

const db::Trial* Ledger::recall(const db::Candidate& candidate) const {
  const auto found = earlier_.find(identity(candidate));
  return found == earlier_.end() ? nullptr : &found->second;
}

void Ledger::add(db::Trial trial) {
  note_failure(trial);
  trial.cache = cache_;
  trial.search = search_hash_;
  if (uncommitted_.empty()) waiting_since_ = Clock::now();
  uncommitted_.push_back(std::move(trial));
}

void Ledger::commit_if_due() {
  if (Clock::now() - waiting_since_ >= std::chrono::seconds(1)) commit();
}

void Ledger::commit() {
  database_.add_trials(key_, uncommitted_);
  uncommitted_.clear();
}

void Ledger::note_failure(const db::Trial& trial) {
  has_compiled_none_ &= trial.status == name_of(Status::CompileFailed);
  if (trial.timing || !first_failure_.empty()) return;
  first_failure_ =
      fmt::format("{} {}: {}: {}", trial.candidate.template_name, trial.candidate.config, trial.status, trial.message);
}

}  // namespace autotune
