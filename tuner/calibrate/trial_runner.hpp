#pragma once

#include "calibrate/candidates.hpp"
#include "schedule/entry.hpp"
#include "worker/worker.hpp"

namespace autotune {

/// Times a calibration's candidates shape by shape, with the compilers working ahead, and stores the trials.
class TrialRunner {
 public:
  /// The arguments must outlive it.
  TrialRunner(Survey& survey, const DeviceFacts& device, const SearchOptions& options, const TunerServices& services);

  /// Adds to the survey the stored trials of today's plans and compiler.
  void recall_stored_trials();

  /// `after_shape` is called for each shape, and may prepare it. Returns false if the deadline ended the work. Trials
  /// are stored however it ends.
  bool run(const Candidates& candidates, Clock::time_point deadline, Progress& progress,
           const std::function<void(size_t)>& after_shape = {});

  /// Returns false, and marks the shape as skipped, if it does not fit on the GPU.
  bool prepare(size_t shape);

 private:
  struct Pending {
    size_t shape;
    const Candidate* candidate;
    std::optional<Submission> submission;
  };

  bool run_all(Clock::time_point deadline, Progress& progress, const std::function<void(size_t)>& after_shape);
  void compile_ahead();
  db::Trial measure(const Pending& pending);
  void commit();

  Survey& survey_;
  const DeviceFacts& device_;
  const SearchOptions& options_;
  const TunerServices& services_;
  std::vector<db::Verification> verifications_;
  std::deque<Pending> pending_;
  size_t submitted_ = 0;  // The leading members of `pending_` that have a submission.
  std::map<size_t, std::vector<db::Trial>> uncommitted_;
  Clock::time_point committed_at_ = Clock::now();
};

}  // namespace autotune
