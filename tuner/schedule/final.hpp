#pragma once

#include "schedule/entry.hpp"
#include "schedule/ledger.hpp"

namespace autotune {

/// Keeps a search's leaders, and races them to find its winner. Its arguments must outlive it.
class Final {
 public:
  Final(const TuneJob& job, const Workshop& workshop, Ledger& ledger)
      : job_(job), workshop_(workshop), ledger_(ledger) {}

  /// Returns whether it is the fastest so far.
  bool offer(const Entry& entry, Seconds time);

  [[nodiscard]] std::optional<Seconds> best_time() const;

  /// The stored winner always takes part and wins a tie, so only a config that beats it side by side replaces it.
  /// They have `time` to separate, and fewer of them race if all would need more than `most_time`. Throws if none
  /// works.
  db::Race race(const std::optional<Entry>& incumbent, Seconds time, Seconds most_time, Progress& progress,
                const Meanwhile& meanwhile);

 private:
  std::vector<Building> take_finalists(const std::optional<Entry>& incumbent, Seconds most_time);
  std::vector<Outcome> run_race(std::span<const Building> finalists, RaceLength length, const Meanwhile& meanwhile);
  std::vector<Outcome> race_the_sound(std::vector<Building>& finalists, RaceLength length, const Meanwhile& meanwhile);
  [[nodiscard]] Seconds trial_time_of(const Entry& finalist, Seconds otherwise) const;
  [[nodiscard]] bool is_noisy(const db::Timing& timing, const Entry& winner) const;

  const TuneJob& job_;
  const Workshop& workshop_;
  Ledger& ledger_;
  std::multimap<Seconds, Entry> leaders_;
  std::map<std::string, Seconds> trial_times_;  // Of the finalists, by plan.
  bool has_failed_blamelessly_ = false;
};

}  // namespace autotune
