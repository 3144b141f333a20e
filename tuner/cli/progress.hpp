#pragma once

#include "schedule/tune.hpp"

namespace autotune {

/// Shows one problem's search on stderr: a line for each new best, and on a terminal a live bar below them.
class ProgressDisplay final : public Progress {
 public:
  ProgressDisplay(std::string title, double flops);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override;

  void search_started(Count valid_configs, int64_t planned_trials) override;
  void trial_finished(const db::Trial& trial, bool is_new_best) override;
  void race_started(size_t finalists) override;

 private:
  void line(const std::string& text);
  void draw_bar();
  void erase_bar();
  [[nodiscard]] double elapsed_seconds() const { return Seconds(Clock::now() - started_at_).count(); }

  std::string title_;
  double flops_;
  bool is_terminal_;
  bool has_bar_ = false;
  Clock::time_point started_at_ = Clock::now();
  int64_t planned_ = 0;
  int64_t finished_ = 0;
  std::map<std::string, int64_t> rejected_;  // By status.
};

}  // namespace autotune
