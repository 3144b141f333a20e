// The proof: seeded random calls of every kind through every way in, each checked on the GPU. See `usage`.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <future>

#include "cuda/device.hpp"
#include "proof/agenda.hpp"
#include "proof/series.hpp"

namespace autotune::proof {
namespace {

/// Hands out the series, and adds up their outcomes. Safe for threads.
class Tally {
 public:
  explicit Tally(const Session& session) : session_(session), options_(session.options), agenda_(session) {}

  std::optional<Assignment> next() {
    const std::lock_guard lock(mutex_);
    return has_lost_context_ ? std::nullopt : agenda_.next();
  }

  void add(const Assignment& assignment, const Outcome& outcome) {
    const auto [kind, way] = topic_of(assignment.series);
    const std::lock_guard lock(mutex_);
    ++series_;
    // A run in which most calls are declined must still end.
    if (total_.declined < options_.calls) agenda_.make_up_for(outcome.declined);
    has_lost_context_ |= outcome.has_lost_context;
    for (Outcome* sum : {&total_, &by_kind_[kind->name]}) {
      sum->calls += outcome.calls, sum->declined += outcome.declined;
      sum->shapes += outcome.shapes, sum->results += outcome.results;
      for (size_t i = 0; i < sum->worst.size(); ++i) sum->worst.at(i) = std::max(sum->worst.at(i), outcome.worst.at(i));
    }
    for (const auto& [key, calls] : outcome.calls_by) total_.calls_by[key] += calls;
    if (!assignment.family.empty()) total_.calls_by[{"family", std::string(assignment.family)}] += outcome.calls;
    total_.kernel_ids.insert(outcome.kernel_ids.begin(), outcome.kernel_ids.end());
    if (!outcome.fault.empty()) {
      ++failures_;
      fmt::print("FAILED: {} by {}: {}\n  to repeat: prove {}\n", kind->name, way_names.at(static_cast<size_t>(way)),
                 outcome.fault, options_to_repeat(assignment));
    }
    if (series_ % 100 == 0) fmt::print("{} calls after {:.0f} s\n", total_.calls, session_.seconds());
    std::fflush(stdout);
  }

  /// Returns whether all was right. Call it once the threads have ended.
  bool print() const {
    fmt::print("\n{:<21}{:>9}{:>9}  worst error, as a share of the bound, on data that is\n{:<39}", "kind", "calls",
               "declined", "");
    fmt::print("{:>10}\n", fmt::join(distribution_names, ""));
    for (const Kind& kind : kinds()) {
      if (const auto row = by_kind_.find(kind.name); row != by_kind_.end()) {
        fmt::print("{:<21}{:>9}{:>9}{:>10.3f}\n", kind.name, row->second.calls, row->second.declined,
                   fmt::join(row->second.worst, ""));
      }
    }
    for (std::string_view heading; const auto& [key, calls] : total_.calls_by) {
      if (std::exchange(heading, key.first) != key.first) fmt::print("\n{}\n", heading);
      fmt::print("  {:<34}{:>9}\n", key.second, calls);
    }
    const std::vector<std::string> warnings = session_.warnings();
    for (const std::string& warning : warnings) fmt::print("FAILED: a library warned: {}\n", warning);
    fmt::print("\n{} calls checked in {:.0f} s, with {} results, {} shapes and {} compiled kernels; {} declined\n",
               total_.calls, session_.seconds(), total_.results, total_.shapes, total_.kernel_ids.size(),
               total_.declined);
    fmt::print("{} of {} series failed\n", failures_, series_);
    return failures_ == 0 && warnings.empty() && total_.calls > 0;
  }

 private:
  std::string options_to_repeat(const Assignment& assignment) const {
    std::string text = fmt::format("--seed {} --series {}{}", options_.seed, assignment.series, options_.to_repeat);
    const auto& [template_name, settings] = assignment.narrowing;
    if (!template_name.empty()) text += fmt::format(" --template '{}'", template_name);
    if (!settings.empty()) text += fmt::format(" --set '{}'", settings);
    return text;
  }

  const Session& session_;
  const Options& options_;
  std::mutex mutex_;
  Agenda agenda_;
  int64_t series_ = 0;
  int64_t failures_ = 0;
  bool has_lost_context_ = false;
  Outcome total_;
  std::map<std::string_view, Outcome> by_kind_;
};

bool prove(const Options& options) {
  Session session(options);
  Tally tally(session);
  fmt::print("Seed {} on {}, with {}\n", options.seed, session.facts.name, session.compiler.name());

  const int64_t threads = options.threads > 0 ? options.threads : static_cast<int64_t>(usable_cores()) * 3 / 2;
  std::deque<Lane> lanes;
  for (int64_t i = 0; i < threads; ++i) lanes.emplace_back(session);
  std::vector<std::future<void>> workers;
  for (Lane& lane : lanes) {
    workers.push_back(std::async(std::launch::async, [&] {
      use_device(session.device);
      while (const auto next = tally.next()) tally.add(*next, run_series(session, lane, next->series, next->narrowing));
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
  return tally.print();
}

}  // namespace
}  // namespace autotune::proof

int main(int count, char** words) {
  using namespace autotune::proof;
  // With the default of 8, streams would wait for each other's queued kernels.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);  // NOLINT(concurrency-mt-unsafe): no thread has started
  try {
    if (count == 2 && words[1] == std::string_view("--help")) return std::fputs(usage().c_str(), stdout), 0;
    return prove(read_options({words + 1, words + count})) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "prove: %s\n", error.what());
    return 2;
  }
}
