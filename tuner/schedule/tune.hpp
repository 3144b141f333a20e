#pragma once

#include "schedule/job.hpp"

namespace autotune {

class Search;

struct TuneResult {
  db::Winner winner;
  bool was_stored = false;     // The database already had the answer, and nothing ran.
  bool was_overruled = false;  // The new race was partial or noisy, so an earlier, complete one's winner stands.
};

/// Tunes one problem: searches, races the finalists and any stored winner, and stores it all. Trials that are already
/// stored for the same plan and compiler are not measured again, so an interrupted run resumes.
class Tuning {
 public:
  /// Starts the first kernels compiling, but leaves the GPU alone, so another problem may still be using it.
  Tuning(TuneJob job, TunerServices services);
  Tuning(const Tuning&) = delete;
  Tuning& operator=(const Tuning&) = delete;
  ~Tuning();

  const TuneJob& job() const { return job_; }

  /// What a job that begins during the race should know of it.
  Predecessor as_predecessor() const;

  /// Call this once. `during_race` may be called any number of times.
  TuneResult run(std::optional<Seconds> budget, Progress& progress, const IdleCallback& during_race = {});

 private:
  std::string replaced_by(const db::Race& race) const;

  TuneJob job_;
  TunerServices services_;
  Templates templates_;
  std::optional<db::Winner> stored_;
  bool is_stored_usable_ = false;   // The stored winner is current and may run.
  std::unique_ptr<Search> search_;  // None if the stored winner is the answer.
};

}  // namespace autotune
