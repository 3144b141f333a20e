#pragma once

#include <map>

#include "database.hpp"
#include "process/channel.hpp"

namespace autotune {

/// One problem's trials: those that earlier runs stored, and new ones on their way to the database.
class Ledger {
 public:
  /// Without `remembers`, earlier runs are ignored.
  Ledger(db::Database& database, db::Key key, const std::string& cache, bool remembers);

  /// An earlier verdict on exactly this plan from exactly this compiler.
  [[nodiscard]] const db::Trial* recall(const db::Candidate& candidate) const;

  /// Commits about once a second: a commit for every trial would starve the database's readers.
  void add(db::Trial trial);
  void commit();

 private:
  db::Database& database_;
  db::Key key_;
  std::map<std::string, db::Trial> earlier_;
  std::vector<db::Trial> uncommitted_;
  Clock::time_point committed_at_ = Clock::now();
};

}  // namespace autotune
