#pragma once

#include <list>

#include "schedule/compile_budget.hpp"
#include "schedule/final_race.hpp"
#include "schedule/hints.hpp"
#include "schedule/test_case_builds.hpp"
#include "search/strategy.hpp"

namespace autotune {

/// Keeps the compilers and the GPU busy with one problem's trials, and then has the leaders raced.
class Search {
 public:
  /// Starts compiling without using the GPU. `description` is equal for equivalent runs. `stored_winners` are all
  /// tried, and the first always enters the race. The job, services and templates must outlive the search.
  Search(const TuneJob& job, const TunerServices& services, const Templates& templates, std::string description,
         const std::vector<Entry>& stored_winners);

  /// Trials are stored however the run ends. The budget includes the race, but not the first successful trial or those
  /// of the stored winners.
  db::Race run(std::optional<Seconds> budget, Progress& progress, const IdleCallback& during_race);

  /// Whether the race is at the power limit. False until it starts.
  bool runs_hot() const { return runs_hot_; }

 private:
  struct Pending {
    Submission submission;
    std::optional<Point> point;  // None for a stored winner or a disputed config, which may lie outside the space.
  };

  void remember_earlier_trials();
  void suggest_winners();
  void consider_cached_leaders();
  void propose(size_t most_ready);
  bool may_end_early() const;
  bool is_not_worth_compiling(Point point);
  void start(const Entry& entry, std::optional<Point> point);
  void queue(const Entry& entry, std::optional<Point> point);
  bool try_all(std::optional<Seconds> budget, Progress& progress);
  void retime_first_trials();
  Outcome measure(const Submission& submission);
  bool observe(const Entry& entry, std::optional<Point> point, const db::Trial& trial);
  void retry_or_drop_incumbent(const db::Trial& trial);

  const TuneJob& job_;
  const TunerServices& services_;
  const Templates& templates_;
  std::string description_;
  Space space_;
  Hints hints_;
  CompileBudget compile_budget_;
  std::unique_ptr<Strategy> strategy_;
  TrialLog trial_log_;
  FinalRace final_race_;
  std::optional<Entry> incumbent_;
  bool incumbent_failed_once_ = false;
  TestCaseBuilds test_cases_;

  int64_t planned_ = 0;
  int64_t resumed_ = 0;
  int64_t unproposed_ = 0;
  int64_t held_back_ = 0;
  int64_t trials_without_progress_ = 0;
  std::list<Pending> pending_;
  std::vector<std::pair<Submission, Seconds>> first_trials_;  // Those that followed a race at the power limit.
  bool runs_hot_ = false;
  Clock::time_point started_at_;
};

}  // namespace autotune
