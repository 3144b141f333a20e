#pragma once

#include "core/space.hpp"
#include "database.hpp"
#include "worker/compile_pool.hpp"
#include "worker/measurer.hpp"

namespace autotune {

inline constexpr int64_t default_trials = 160;

struct SearchOptions {
  Narrowing narrowing;
  std::string strategy = "model";
  std::optional<int64_t> trials;  // Left out: `default_trials`, or all for an exhaustive search.
  uint64_t seed = 0;
  CacheMode cache = CacheMode::Cold;
  std::optional<Seconds> budget;
  bool force = false;  // Measure again what the database already knows.
};

/// Hears what a search does. Only the command line turns it into text.
class Progress {
 public:
  virtual ~Progress() = default;

  virtual void search_started(Count valid_configs, int64_t planned_trials) = 0;
  virtual void trial_finished(const db::Trial& trial, bool is_new_best) = 0;
  virtual void race_started(size_t finalists) = 0;
};

struct TuneJob {
  const Operation& operation;
  Problem problem;
  DeviceFacts device;
  SearchOptions options;
};

struct Workshop {
  Builder& builder;
  Measurer& measurer;
  db::Database& database;
  Progress& progress;
};

struct TuneResult {
  db::Winner winner;
  bool was_stored = false;  // The database already had the answer, and nothing ran.
};

/// Searches, races the finalists and any stored winner, and stores it all. Trials that are already stored for the same
/// plan and compiler are not measured again, so an interrupted run resumes.
TuneResult tune(const TuneJob& job, const Workshop& workshop);

}  // namespace autotune
