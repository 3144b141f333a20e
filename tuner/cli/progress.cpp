#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/format.hpp"

namespace autotune {

ProgressDisplay::ProgressDisplay(std::string title, double flops)
    : title_(std::move(title)), flops_(flops), is_terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::search_started(Count valid_configs, int64_t planned_trials) {
  planned_ = planned_trials;
  line(fmt::format("{}: compiling, verifying and timing {}{} of {} valid configs", title_,
                   planned_ > valid_configs.value ? "up to " : "", planned_, to_text(valid_configs)));
  draw_bar();
}

void ProgressDisplay::trial_finished(const db::Trial& trial, bool is_new_best) {
  const std::string count = fmt::format("{:>5}/{}", ++finished_, planned_);
  const std::string config = trial.candidate.template_name + " " + trial.candidate.config;
  if (is_new_best) {
    const double seconds = trial.timing->seconds;
    line(fmt::format("{} {:>10} {:>6} TFLOP/s  {}", count, format_time(seconds), format_tflops(flops_, seconds),
                     config));
  } else if (!trial.timing && ++rejected_[trial.status] == 1) {
    line(fmt::format("{} {}: {}\n        {}", count, trial.status, config,
                     trial.message.substr(0, trial.message.find('\n'))));
  }
  draw_bar();
}

void ProgressDisplay::race_started(size_t finalists) {
  std::string rejections;
  for (const auto& [status, count] : rejected_) rejections += fmt::format(", {} {}", count, status);
  line(fmt::format("  {} trials in {:.1f} s{}; racing the best {}", finished_, elapsed_seconds(), rejections,
                   finalists));
}

void ProgressDisplay::line(const std::string& text) {
  erase_bar();
  note(text);
}

void ProgressDisplay::draw_bar() {
  if (!is_terminal_) return;
  constexpr int64_t width = 30;
  const std::string filled(static_cast<size_t>(width * finished_ / planned_), '#');
  std::fputs(
      fmt::format("\r  [{:.<{}}] {}/{}  {:.0f} s", filled, width, finished_, planned_, elapsed_seconds()).c_str(),
      stderr);
  has_bar_ = true;
}

void ProgressDisplay::erase_bar() {
  if (std::exchange(has_bar_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace autotune
