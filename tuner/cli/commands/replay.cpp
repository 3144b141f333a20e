#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "replay/recording_file.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

struct ReplayCommandOptions {
  std::string file;
  SearchOptions search;
  int64_t batch_size = 0;
};

void add_replay_options(OptionList& options) {
  add_strategy_options(options);
  options.one("batch-size", "N", "proposals before the strategy sees their times (default 8)");
}

ReplayCommandOptions read_replay_options(const Flags& flags) {
  return {flags.files()[0], read_strategy(flags),
          flags.number("batch-size", 1, std::numeric_limits<int64_t>::max()).value_or(8)};
}

std::optional<size_t> fastest_of(const Recording& recording, const std::vector<size_t>& rows) {
  const size_t best =
      std::ranges::min(rows, {}, [&](size_t row) { return recording.rows[row].time.value_or(Seconds::max()); });
  return recording.rows[best].time ? std::optional(best) : std::nullopt;
}

double seconds_of(const Recording& recording, size_t row) { return recording.rows[row].time.value().count(); }

Json row_json(const Recording& recording, size_t row) {
  return {{"row", row}, {"config", settings_json(recording.config(row))}, {"seconds", seconds_of(recording, row)}};
}

std::vector<std::string> row_cells(const char* name, const Recording& recording, size_t row) {
  return {name, format_time(seconds_of(recording, row)), fmt::format("row {}", row), to_text(recording.config(row))};
}

void run_replay(const Flags& flags, const CommonOptions& common) {
  const ReplayCommandOptions options = read_replay_options(flags);
  const Recording recording = read_recording(options.file);
  const SearchOptions& search = options.search;
  const std::vector<size_t> tried = replay(
      recording, {search.strategy, search.seed, search.trials_among(std::ssize(recording.rows)), options.batch_size});

  std::vector<size_t> all(recording.rows.size());
  std::iota(all.begin(), all.end(), 0);
  const size_t optimum = fastest_of(recording, all).value();
  const std::optional<size_t> best = fastest_of(recording, tried);
  const double score = best ? seconds_of(recording, optimum) / seconds_of(recording, *best) : 0;
  if (common.json) {
    return print_json({{"strategy", search.strategy},
                       {"seed", search.seed},
                       {"batch_size", options.batch_size},
                       {"rows", all.size()},
                       {"best", best ? row_json(recording, *best) : Json()},
                       {"optimum", row_json(recording, optimum)},
                       {"score", score},
                       {"tried", tried}});
  }
  Table table{row_cells("optimum", recording, optimum)};
  table.push_back(best ? row_cells("found", recording, *best) : std::vector<std::string>{"found", "nothing"});
  fmt::print("{}: {} of {} configs tried by {}, reaching {:.3f} of the optimum\n{}", options.file, tried.size(),
             all.size(), search.strategy, score, format_table(table));
}

}  // namespace

constinit const CommandSpec replay_command{
    "replay",
    "Usage: autotune replay FILE [options]\n"
    "Runs a search over recorded timings, without a GPU. FILE is a T4 file, a cache of Kernel Tuner, or CSV with\n"
    "a column for each parameter and time_ms, which is empty or a word for a config that failed.\n",
    add_replay_options, run_replay, CommandSpec::Files::One};

}  // namespace autotune
