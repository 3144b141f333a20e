#include "schedule/ledger.hpp"

#include "worker/measurer.hpp"

namespace autotune {
namespace {

std::string identity(const db::Candidate& candidate) {
  return candidate.template_name + "\n" + candidate.config + "\n" + candidate.plan_hash + "\n" + candidate.compiler;
}

/// Any other failure may have been the machine's fault.
bool is_settled(const db::Trial& trial) {
  return trial.status == name_of(Status::Timed) || trial.status == name_of(Status::WrongAnswer);
}

}  // namespace

Ledger::Ledger(db::Database& database, db::Key key, const std::string& cache, bool remembers)
    : database_(database), key_(std::move(key)) {
  if (!remembers) return;
  for (db::Trial& trial : database_.trials(key_)) {
    const std::string name = identity(trial.candidate);
    if (trial.cache == cache && is_settled(trial)) earlier_[name] = std::move(trial);
  }
}

const db::Trial* Ledger::recall(const db::Candidate& candidate) const {
  const auto found = earlier_.find(identity(candidate));
  return found == earlier_.end() ? nullptr : &found->second;
}

void Ledger::add(db::Trial trial) {
  uncommitted_.push_back(std::move(trial));
  if (Clock::now() - committed_at_ >= std::chrono::seconds(1)) commit();
}

void Ledger::commit() {
  database_.add_trials(key_, uncommitted_);
  uncommitted_.clear();
  committed_at_ = Clock::now();
}

}  // namespace autotune
