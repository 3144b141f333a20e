#pragma once

#include <map>

#include "process/channel.hpp"
#include "schedule/job.hpp"

namespace autotune {

/// One problem's trials: those that earlier runs stored, and new ones on their way to the database.
class Ledger {
 public:
  /// `search` describes this run. With `force`, earlier runs are ignored.
  Ledger(db::Database& database, const TuneJob& job, const std::string& search);

  /// Earlier verdicts: a time or a wrong answer. Any other failure may have been the machine's fault.
  [[nodiscard]] const std::map<std::string, db::Trial>& earlier() const { return earlier_; }

  /// One of those, on exactly this plan from exactly this compiler.
  [[nodiscard]] const db::Trial* recall(const db::Candidate& candidate) const;

  [[nodiscard]] bool is_of_this_search(const db::Trial& trial) const { return trial.search == search_hash_; }

  void add(db::Trial trial);

  /// About once a second: a commit for every trial would starve the database's readers.
  void commit_if_due();
  void commit();

  /// Of the first new or recalled trial that failed, for an error message.
  [[nodiscard]] const std::string& first_failure() const { return first_failure_; }
  [[nodiscard]] bool has_compiled_none() const { return has_compiled_none_; }
  void note_failure(const db::Trial& trial);

 private:
  db::Database& database_;
  db::Key key_;
  std::string cache_;
  std::string search_hash_;
  std::map<std::string, db::Trial> earlier_;
  std::vector<db::Trial> uncommitted_;
  Clock::time_point waiting_since_;
  std::string first_failure_;
  bool has_compiled_none_ = true;
};

}  // namespace autotune
