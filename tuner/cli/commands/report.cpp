#include <fmt/core.h>

#include "cli/arguments/filter.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/commands/output.hpp"
#include "explain/explanation.hpp"
#include "explain/page/page.hpp"
#include "select/keys.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

struct ReportOptions {
  Filter filter;
  std::string out;
};

void add_report_options(OptionList& options) {
  add_row_filters(options);
  options.one("out", "FILE", "the page to write (default: autotune-report.html)");
}

ReportOptions read_report_options(const Flags& flags, const CommonOptions& common) {
  return {read_filter(flags, common.databases(), BareNames::Kept),
          flags.has("out") ? flags.path("out") : "autotune-report.html"};
}

/// This makes a page of about 50 MB, which a browser still opens.
constexpr int64_t most_reported_trials = 500'000;

/// The winners that count, of the user's databases or of the shipped ones.
std::vector<const StoredWinner*> winners_to_report(const Filter& filter, const DatabaseList& databases,
                                                   const Winners& winners, bool shipped) {
  std::vector<const StoredWinner*> kept;
  for (const StoredWinner& stored : winners.all()) {
    const db::Winner& winner = stored.winner;
    if (is_shipped(databases, stored) == shipped && winners.exact(winner.key)[0] == &stored &&
        filter.keeps(winners, winner.key, &winner))
      kept.push_back(&stored);
  }
  return kept;
}

void run_report(const Flags& flags, const CommonOptions& common) {
  const ReportOptions options = read_report_options(flags, common);
  const std::string& out = options.out;
  check_text_output(common.databases(), options.filter, out);
  const DatabaseList& databases = common.databases();
  const Winners winners = read_winners(databases);
  options.filter.require_known_templates(winners);
  std::vector<const StoredWinner*> kept = winners_to_report(options.filter, databases, winners, false);
  if (kept.empty() && !options.filter.gpus.empty() && databases.origin == DatabaseList::Origin::Default)
    kept = winners_to_report(options.filter, databases, winners, true);
  if (kept.empty()) {
    const bool has_own = !winners.all().empty() && !is_shipped(databases, winners.all()[0]);
    const bool has_filter = !options.filter.gpus.empty();
    throw Failure(Cause::Internal,
                  has_own || has_filter
                      ? "no stored winner matches. To see what there is:\n  autotune db list" + common.db_flag
                      : "nothing is tuned yet. To tune a problem:\n  autotune --shape 2048x2048x2048" + common.db_flag +
                            "\nTo see the shipped results:\n  autotune report --gpu H100");
  }

  const Archive archive(databases);
  int64_t stored_trials = 0;
  for (const StoredWinner* stored : kept) stored_trials += archive.holding(*stored).trial_count(stored->winner.key);
  if (stored_trials > most_reported_trials) {
    refuse_input(
        fmt::format("these problems have {} trials, and a report holds at most {}; choose fewer with --gpu, "
                    "--workload, --shape or --dtype",
                    stored_trials, most_reported_trials));
  }
  Json problems = Json::array();
  size_t trials = 0;
  for (const StoredWinner* stored : kept) {
    const db::Key& key = stored->winner.key;
    const Evidence evidence(options.filter.kernels.operation_for(problem_of(key)), winners.exact(key), archive,
                            Evidence::Care::Thorough);
    problems.push_back(report_data(evidence));
    trials += evidence.trials.size();
  }
  write_out(out, [&](std::ostream& file) {
    write_page(problems.dump(-1, ' ', false, Json::error_handler_t::replace), file);
  });
  if (common.json) return print_json({{"file", out}, {"problems", kept.size()}, {"trials", trials}});
  fmt::print("Wrote {} and {} to {}\n", format_count(kept.size(), "problem"), format_count(trials, "trial"), out);
}

}  // namespace

constinit const CommandSpec report_command{
    "report",
    "Usage: autotune report [--out FILE] [options]\n"
    "Writes the stored winners and trials as one HTML file, which opens offline. It needs no GPU.\n"
    "If you have tuned nothing on the GPU that --gpu names, it shows the shipped results.\n",
    add_report_options, run_report};

}  // namespace autotune
