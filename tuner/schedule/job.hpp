#pragma once

#include <cmath>

#include "database.hpp"
#include "measure/measurer.hpp"
#include "select/winners.hpp"
#include "space/space.hpp"
#include "worker/compile_pool.hpp"

namespace autotune {

inline constexpr int64_t default_trials = 128;

struct SearchOptions {
  Narrowing narrowing;
  std::string strategy = "model";
  std::optional<int64_t> trials;  // Left out: `default_trials`, or all for an exhaustive search.
  uint64_t seed = 0;
  TimingMethod method;
  std::optional<Seconds> trial_timeout;  // Left out: it follows the config's estimate.
  bool force = false;                    // Measure again what the database already knows.
  std::optional<double> trial_share;     // A further limit: this fraction of the valid configs.

  int64_t trials_among(int64_t configs) const {
    if (trial_share)
      return std::min(trials.value_or(configs),
                      static_cast<int64_t>(std::ceil(*trial_share * static_cast<double>(configs))));
    return trials.value_or(strategy == "exhaustive" ? configs : default_trials);
  }
};

/// The problem whose finalists are racing when the next job begins. Compiling is free until that race ends.
struct Predecessor {
  Problem problem;
  bool runs_hot = false;
};

struct TuneJob {
  const Operation& operation;
  Problem problem;
  DeviceFacts device;
  SearchOptions options;
  Seconds arithmetic_time{};  // At the GPU's peak rate. Zero if that is not known.
  std::optional<Predecessor> predecessor;

  /// A kernel that keeps the arithmetic units this busy soon meets the GPU's power limit, and its clocks drop.
  bool runs_hot(Seconds time) const { return time < 4 * arithmetic_time; }

  /// How long such a kernel must run before its times are those of a real workload. The clocks start to drop after
  /// about 50 ms, and reach their lowest after about 0.7 s, which only a long kernel's own time makes worth the wait.
  Seconds warm_up(Seconds time) const { return Seconds(!runs_hot(time) ? 0 : time < Seconds(100e-6) ? 0.3 : 0.8); }
};

struct TunerServices {
  Builder& builder;
  Measurer& measurer;
  db::Database& database;
  const Winners& other_databases;
};

/// Receives a search's events. Only the command line prints them.
class Progress {
 public:
  virtual ~Progress() = default;

  virtual void search_started(Count /*valid_configs*/, int64_t /*planned_trials*/, int64_t /*resumed_trials*/) {}
  virtual void trial_finished(const db::Trial& /*trial*/, bool /*is_new_best*/) {}
  virtual void race_started(size_t /*finalists*/) {}
};

}  // namespace autotune
