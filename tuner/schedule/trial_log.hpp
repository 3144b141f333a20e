#pragma once

#include <map>

#include "process/channel.hpp"
#include "schedule/entry.hpp"
#include "schedule/job.hpp"
#include "schedule/verification_log.hpp"

namespace autotune {

/// One problem's trials: those that earlier runs stored, and new ones on their way to the database.
class TrialLog {
 public:
  /// `search` describes this run. With `force`, earlier runs are ignored, except that a config that is known to
  /// be wrong stays so. The job and the database must outlive the log.
  TrialLog(const TunerServices& services, const TuneJob& job, const std::string& search);

  /// Earlier verdicts: a time or a wrong answer. Any other failure may have been the machine's fault.
  const std::map<std::string, db::Trial>& earlier() const { return earlier_; }

  /// The earlier verdict for exactly this plan and compiler, or the wrong answer that bars the config.
  std::optional<db::Trial> recall(const Entry& entry) const;

  /// Whether a built-in config has given a wrong answer with today's kernel, at any shape.
  bool is_barred(const Entry& entry) const;

  bool is_of_this_search(const db::Trial& trial) const { return trial.search == search_hash_; }

  /// The configs, other than the default, on which an earlier run stopped because they disagreed with it.
  const std::vector<db::Candidate>& disputed() const { return disputed_; }

  /// Prepares the problem. If the default config is the reference and fails, that is recorded.
  void prepare(Measurer& measurer);

  /// Throws if the trial is disputed, since then no verdict on this problem can be trusted.
  void add(const Entry& entry, db::Trial trial);

  /// About once a second: a commit for every trial would starve the database's readers.
  void commit_if_due();
  void commit();

  /// Describes the first failed trial, new or recalled, for an error message.
  const std::string& first_failure() const { return first_failure_; }
  bool has_compiled_none() const { return has_compiled_none_; }
  void note_failure(const db::Trial& trial);

 private:
  const TuneJob& job_;
  db::Database& database_;
  VerificationLog verifications_;
  std::vector<db::Candidate> disputed_;
  db::Key key_;
  db::Method method_;
  std::string search_hash_;
  std::map<std::string, db::Trial> earlier_;
  std::vector<db::Trial> uncommitted_;
  Clock::time_point waiting_since_;
  std::string first_failure_;
  bool has_compiled_none_ = true;
};

}  // namespace autotune
