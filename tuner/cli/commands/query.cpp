#include <fmt/format.h>

#include "cli/arguments/gpus.hpp"
#include "cli/arguments/problems.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/results/defines.hpp"
#include "cli/results/report.hpp"
#include "compile/binary_source.hpp"
#include "explain/verified.hpp"
#include "select/rank.hpp"
#include "ship/freshness.hpp"
#include "space/space.hpp"
#include "support/failure.hpp"
#include "text/format.hpp"
#include "text/json.hpp"

namespace autotune {
namespace {

struct QueryOptions {
  Workload workload;
  GpuChoice gpu;
  bool never_compiles = false;
  bool prints_defines = false;
};

void add_query_options(OptionList& options) {
  add_problem_options(options, Shapes::List);
  add_gpu_options(options);
  options.flag("never-compile", "as if there were no NVRTC: only kernels in packs or the disk cache");
  options.one("format", "NAME", "text (default), or defines: your kernel's config as -DNAME=VALUE flags");
}

QueryOptions read_query_options(const Flags& flags, const CommonOptions& common) {
  constexpr std::array<std::string_view, 2> formats{"text", "defines"};
  const bool prints_defines = flags.choice("format", formats) == 1;
  if (prints_defines && common.json) refuse_input("--format defines cannot be given with --json");
  QueryOptions options{read_problems(flags, common.databases(), prints_defines ? Shapes::One : Shapes::List),
                       read_gpu_choice(flags), flags.has("never-compile"), prints_defines};
  if (prints_defines && (!options.workload.kernel || flags.has("workload")))
    refuse_input("--format defines takes your own kernel and one shape, as in --kernel FILE --shape n=4096");
  return options;
}

/// Whether the stored time is of another plan than the one that would run.
bool is_stale(const Choice& choice, const Case& problem) {
  return freshness_of(*problem.operation, choice.origin.winner->winner, {}) != db::Freshness::Current;
}

std::string explain_match(const Choice& choice, const Case& problem) {
  std::string origin = choice.origin.describe();
  if (choice.origin.match != Match::Exact) return origin;
  if (is_stale(choice, problem)) return origin + "; the template has changed since, so tune again";
  const db::Winner& winner = choice.origin.winner->winner;
  const double seconds = winner.figures().timing.seconds;  // The speed-up comes from the same run as this time.
  const std::string rate = format_rate(problem.work(), seconds);
  return fmt::format("{}; {}{}{}", origin, format_time(seconds), rate.empty() ? "" : ", " + rate,
                     format_method(winner.method));
}

std::string describe_speedup(const Speedup& speedup, const Operation& operation) {
  const std::string baseline(operation.baseline_name().empty() ? "the default config" : operation.baseline_name());
  if (speedup.basis == Speedup::Basis::Unknown) return "unknown beside " + baseline;
  return fmt::format("{:.2f} times that of {}, {}", speedup.ratio, baseline, name_of(speedup.basis));
}

std::string describe_coverage(const VerificationRecord& record, const Settings& sizes) {
  const std::string ranges = describe_ranges(record);
  if (record.covers(sizes)) return "for " + ranges;
  return ranges.empty() ? "no" : "not for this shape, only for " + ranges;
}

Json choice_json(const Choice& choice, const Case& problem) {
  const StoredWinner* source = choice.origin.winner;
  Json json = result_json(problem.problem(), choice.template_name, choice.config);
  json["match"] = name_of(choice.origin.match);
  json["database"] = choice.origin.database() != nullptr ? Json(*choice.origin.database()) : Json();
  json["race"] = source != nullptr ? Json(source->winner.race_id) : Json();
  json.update({{"seconds", nullptr}, {"cache", nullptr}, {"separate_calls", nullptr}});
  if (choice.origin.match == Match::Exact && !is_stale(choice, problem)) {
    json["seconds"] = choice.origin.winner->winner.finalist.timing.seconds;
    add_method(json, choice.origin.winner->winner.method);
  }
  json["forecast_seconds"] = choice.forecast > Seconds(0) ? Json(choice.forecast.count()) : Json();
  json["speedup"] = choice.speedup.basis != Speedup::Basis::Unknown ? Json(choice.speedup.ratio) : Json();
  json["speedup_basis"] = name_of(choice.speedup.basis);
  json["launches"] = choice.plan.launches.size();
  json["workspace_bytes"] = choice.plan.scratch_bytes;
  return json;
}

/// A user's own build runs the config at every size, so one that has failed anywhere gets no flags.
void print_defines(const manifest::Manifest& manifest, const Choice& choice, const Case& problem,
                   const DeviceFacts& device, const VerificationRecord& record) {
  if (!record.faults().empty()) {
    refuse_input(
        fmt::format("your build would run {} at every size, but it failed {}. Correct the kernel and tune it "
                    "again; `query` without --format lists the sizes at which it is right",
                    to_text(choice.config), describe_fault(record.faults().front().stored)));
  }
  if (choice.origin.match == Match::Default) {
    note(fmt::format("warning: no winner serves {} on {}, so this is the default config", problem.name().text(),
                     device.name));
  }
  const auto [defines, notes] = build_flags(manifest, choice.config, choice.plan);
  for (const std::string& text : problem.operation->caveats()) note("note: " + text);
  for (const std::string& text : notes) note("note: " + text);
  fmt::print("{}\n", fmt::join(defines, " "));
}

void run_query(const Flags& flags, const CommonOptions& common) {
  const QueryOptions options = read_query_options(flags, common);
  const Winners winners = read_winners(common.databases());
  const DeviceFacts device = options.gpu.facts(winners);
  PlanLimits limits;
  std::optional<BinarySource> binary_source;
  if (options.never_compiles) {
    limits.has_kernel = std::bind_front(
        &BinarySource::has, &binary_source.emplace(common.environment.compiler, true, winners.packs(), note));
  }
  Json results = Json::array();
  for (const Case& problem : options.workload.cases) {
    Ranking ranking(*problem.operation, problem.problem(), device, winners, note, limits);
    const std::optional<Choice> best = ranking.next();
    if (!best) ranking.require_verified_config();
    if (!best) require_valid_config(problem.operation->templates(problem.problem(), device));
    if (!best)
      throw Failure(Cause::Compiler,
                    fmt::format("no pack has a kernel for {} on {}", problem.name().text(), device.name));
    const Choice& choice = *best;
    const VerificationRecord record(*problem.operation, device, to_text(choice.config), winners.verifications());
    if (options.prints_defines)
      return print_defines(options.workload.kernel->manifest(), choice, problem, device, record);
    results.push_back(choice_json(choice, problem));
    if (!options.workload.path.empty()) results.back().update(place_json(problem));
    Table table{{"  runs", choice.template_name + " " + to_text(choice.config)},
                {"  match", explain_match(choice, problem)},
                {"  speed", describe_speedup(choice.speedup, *problem.operation)},
                {"  launches", std::to_string(choice.plan.launches.size())},
                {"  scratch", format_bytes(choice.plan.scratch_bytes)}};
    if (problem.operation->verifies_ranges()) {
      add_verified(results.back(), record, problem.problem().sizes);
      table.insert(table.begin() + 2, {"  verified", describe_coverage(record, problem.problem().sizes)});
    }
    for (const std::string& caveat : problem.operation->caveats()) table.push_back({"  note", caveat});
    if (common.json) continue;
    fmt::print("{}{} on {}\n{}", problem.label.empty() ? "" : problem.label + ": ", problem.name().text(), device.name,
               format_table(table));
  }
  if (common.json) print_json({{"gpu", gpu_json(device)}, {"results", results}});
}

}  // namespace

constinit const CommandSpec query_command{"query",
                                          "Usage: autotune query (--shape MxNxK | --workload FILE) [options]\n"
                                          "Says what the library would run. With --gpu or --arch it needs no GPU.\n",
                                          add_query_options, run_query};

}  // namespace autotune
