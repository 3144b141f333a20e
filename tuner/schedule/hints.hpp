#pragma once

#include <map>

#include "schedule/job.hpp"

namespace autotune {

/// Starting points for a search, from the most similar stored problems. The job and the services must outlive it.
class Hints {
 public:
  Hints(const TuneJob& job, const TunerServices& services);

  /// The similar problems' current winners on any GPU, nearest first, and then the portfolio's best forecasts.
  std::vector<db::Candidate> winners() const;

  /// The fastest trials of siblings: problems in the tuner's database with the same variant and architecture.
  std::vector<db::Candidate> leaders() const;

  /// Whether a sibling is so near that its fast binaries are likely to be fast here.
  bool has_close_sibling() const;

  /// Whether a sibling with this many trials differs in only one size, by at most a factor of 2, as in a range of M.
  bool has_adjacent_sibling(int64_t least_trials) const;

 private:
  bool is_sibling(const db::Key& key) const;

  const TuneJob& job_;
  const db::Database& database_;
  std::multimap<double, db::Key> nearest_;  // In the tuner's database.
  std::multimap<double, db::Candidate> elsewhere_;
  std::vector<db::Candidate> forecast_best_;
};

}  // namespace autotune
