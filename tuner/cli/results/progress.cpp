#include "cli/results/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "text/format.hpp"

namespace autotune {

ProgressDisplay::ProgressDisplay(std::string title, Work work, Detail detail)
    : title_(std::move(title)),
      work_(std::move(work)),
      is_detailed_(detail == Detail::Everything),
      wants_bar_(detail != Detail::Faults && isatty(STDERR_FILENO) == 1) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::search_started(Count valid_configs, int64_t planned_trials, int64_t resumed_trials) {
  planned_ = planned_trials;
  resumed_ = resumed_trials;
  if (is_detailed_) {
    line(fmt::format("{}: trying {}{} of {} valid configs{}", title_, planned_ > valid_configs.value ? "up to " : "",
                     planned_, to_text(valid_configs),
                     resumed_ > 0 ? fmt::format("; {} are already done", resumed_) : ""));
  }
  show_count();
}

void ProgressDisplay::trial_finished(const db::Trial& trial, bool is_new_best) {
  const std::string count = fmt::format("{:>5}/{}", resumed_ + ++finished_, planned_);
  const std::string config = trial.candidate.template_name + " " + trial.candidate.config;
  has_timed_ |= trial.timing.has_value();
  if (is_new_best && is_detailed_) {
    const double seconds = trial.timing->seconds;
    line(fmt::format("{} {:>10} {:>14}  {}", count, format_time(seconds), format_rate(work_, seconds), config));
  } else if (!trial.timing && ++rejected_[trial.status] == 1) {
    std::string text = fmt::format("{} {}: {}\n        {}", is_detailed_ ? count : title_ + ":", trial.status, config,
                                   gist_of(trial.message));
    if (trial.status == name_of(Status::CompileFailed)) {
      held_ = std::move(text);
    } else {
      line(text);
    }
  }
  if (has_timed_ && !held_.empty()) line(std::exchange(held_, ""));
  show_count();
}

void ProgressDisplay::race_started(size_t finalists) {
  erase_bar();
  if (!is_detailed_) return;
  std::string rejections;
  for (const auto& [status, count] : rejected_) rejections += fmt::format(", {} {}", count, status);
  line(fmt::format("  {} in {:.1f} s{}; racing the best {}", format_count(static_cast<size_t>(finished_), "trial"),
                   elapsed().count(), rejections, finalists));
}

void ProgressDisplay::line(const std::string& text) {
  erase_bar();
  note(text);
}

void ProgressDisplay::show_count() {
  if (!wants_bar_ && Clock::now() - counted_at_ < std::chrono::seconds(30)) return;
  counted_at_ = Clock::now();
  const int64_t done = resumed_ + finished_;
  std::string text = fmt::format("{}/{} trials", done, planned_);
  if (finished_ > 0) text += fmt::format(", about {} left", format_duration(elapsed() / finished_ * (planned_ - done)));
  if (!wants_bar_) return note(fmt::format("{}: {}", title_, text));
  constexpr int64_t width = 30;
  const std::string filled(static_cast<size_t>(width * done / planned_), '#');
  std::fputs(fmt::format("\r  [{:.<{}}] {}\033[K", filled, width, text).c_str(), stderr);
  has_bar_ = true;
}

void ProgressDisplay::erase_bar() {
  if (std::exchange(has_bar_, false)) std::fputs("\r\033[K", stderr);
}

CampaignDisplay::CampaignDisplay(const Workload& workload, const std::vector<NumberedGpu>& gpus)
    : problems_(static_cast<size_t>(std::ranges::count(workload.cases, false, &Case::is_repeat))),
      is_list_(!workload.list_name.empty()),
      has_one_gpu_(gpus.size() == 1) {
  if (!is_list_ && has_one_gpu_) return;
  note(fmt::format("Tuning {} on {}", format_count(problems_, "problem"),
                   has_one_gpu_ ? gpus[0].facts.name : format_count(gpus.size(), "GPU")));
}

std::unique_ptr<Progress> CampaignDisplay::problem_started(const std::string& title, const Case& problem) {
  using enum ProgressDisplay::Detail;
  return std::make_unique<ProgressDisplay>(title, problem.work(), !has_one_gpu_ ? Faults : is_list_ ? Bar : Everything);
}

void CampaignDisplay::problem_finished(const Finish& finish) {
  if (!is_list_ && (finish.status != TuneStatus::Failed || problems_ == 1)) return;
  const std::string outcome =
      finish.status == TuneStatus::Failed
          ? "skipped: " + finish.failure
          : format_result(finish.figures) + (finish.status == TuneStatus::WasStored ? ", already stored" : "");
  note_finished(finish.finished, problems_, finish.title, outcome, finish.time_left);
}

void CampaignDisplay::baseline_skipped() {
  if (!is_list_) note("  no time is left to compare with the baseline; `autotune bench` does that");
}

void CampaignDisplay::warn(const std::string& message) { note(message); }

std::string format_result(const db::Benchmark& benchmark) {
  const double seconds = benchmark.timing.seconds;
  return format_time(seconds) +
         (benchmark.baseline ? fmt::format(", ratio {:.3f}", benchmark.baseline->seconds / seconds) : "");
}

void note_finished(size_t finished, size_t count, const std::string& title, const std::string& outcome,
                   std::optional<Seconds> time_left) {
  note(fmt::format("[{}/{}] {}: {}{}", finished, count, title, outcome,
                   time_left && finished < count ? fmt::format("; about {} left", format_duration(*time_left)) : ""));
}

}  // namespace autotune
