#include <fmt/format.h>

#include "cli/arguments/gpus.hpp"
#include "cli/arguments/problems.hpp"
#include "cli/arguments/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/databases.hpp"
#include "cli/results/failures.hpp"
#include "cli/results/progress.hpp"
#include "cli/results/report.hpp"
#include "explain/explanation.hpp"
#include "explain/verified.hpp"
#include "process/interrupt.hpp"
#include "schedule/campaign.hpp"
#include "schedule/ceiling_survey.hpp"
#include "schedule/verification_log.hpp"
#include "select/forecast_method.hpp"
#include "select/keys.hpp"
#include "select/rank.hpp"
#include "text/format.hpp"

namespace autotune {
namespace {

constexpr std::string_view overview =
    R"(Finds the fastest CUDA kernel for a problem on this GPU, and stores it for libautotune.

Usage:
  autotune run -- PROGRAM [ARGUMENTS]   run a program with its cuBLAS products served by autotune
  autotune --shape MxNxK [options]      tune, store and print the winner
  autotune --workload FILE [options]    the same for each row of a CSV file
  autotune --kernel FILE --shape n=4096 the same for your own kernel, from its manifest
  autotune init KERNEL.cu               write a first manifest for it
  autotune capture ... -- PROGRAM       or write one from a real launch, with its data
  autotune calibrate                    learn this GPU, so that untuned shapes run well
  autotune bench --shape MxNxK          time what the library runs, beside cuBLAS
  autotune query --shape MxNxK          say what the library would run, and why
  autotune explain --shape MxNxK        say why the winner wins, from the stored trials
  autotune report                       write all that is stored as one HTML page
  autotune compile --shape MxNxK        build candidates and list their resources
  autotune replay FILE                  run a search over recorded timings
  autotune db list                      list the stored winners
  autotune db pack --out FILE           make one file that needs no compiler
  autotune db merge FILE... --out FILE  join databases; also export, import, check and prune

bench and query take --workload too, most commands take --kernel, and each has its own --help.
Exit status: 0 done, 1 failed, 2 bad usage or input, 3 no usable GPU, 130 interrupted.
)";

struct TuneOptions {
  Workload workload;
  SearchOptions search;
  std::vector<std::string> swept;
  std::optional<Budget> budget;
  std::vector<int> devices;  // Empty: all that are usable.
  CompilerOptions compilers;
};

void add_tune_options(OptionList& options) {
  add_problem_options(options, Shapes::List);
  add_device_option(options);
  options.one("devices", "all|N,N", "share the problems between these GPUs");
  options.one("shard", "I/N", "do only the Ith of N parts of the problems, counted from 0 or from 1");
  add_search_options(options);
  add_compiler_options(options);
  options.one("trial-timeout", "TIME",
              "after which a config counts as hung (default: 10s, more if it is slow, and 60s with --kernel)");
  options.one("budget", "TIME", "stop after about this long in all, as in 30s or 5m");
  options.many("sweep", "NAME,NAME", "then measure every value of these parameters around the winner");
  options.flag("force", "measure again what is already stored");
  add_method_options(options);
}

/// Either of --trials and --budget replaces all of a T1 file's limits.
void apply_run_settings(const manifest::RunSettings& run, const Flags& flags, TuneOptions& options) {
  if (run.strategy && !flags.has("strategy")) options.search.strategy = *run.strategy;
  if (flags.has("trials") || flags.has("budget")) return;
  options.search.trials = run.trials;
  options.search.trial_share = run.trial_share;
  if (run.budget) options.budget = Budget{*run.budget};
}

TuneOptions read_tune_options(const Flags& flags, const CommonOptions& common) {
  TuneOptions options{.workload = read_problems(flags, common.databases(), Shapes::List),
                      .devices = read_devices(flags),
                      .compilers = read_compiler_options(flags)};
  check_kernel_inputs(options.workload);
  options.search = read_search(flags, options.workload);
  options.search.method = read_method(flags);
  options.search.trial_timeout = flags.duration("trial-timeout");
  options.search.force = flags.has("force");
  apply_shard(flags, options.workload);
  options.swept = read_swept(flags, options.workload, options.search.narrowing);
  if (const std::optional<Seconds> length = flags.duration("budget")) options.budget = Budget{*length};
  if (options.workload.kernel) apply_run_settings(options.workload.kernel->manifest().run, flags, options);
  return options;
}

Measured read_measured(const TuneJob& job, const db::Database& database, const Winners& others, bool was_stored) {
  const db::Key key = to_key(job.problem, job.device);
  const db::Winner winner = database.winner(key).value();
  const db::Candidate& candidate = winner.finalist.candidate;
  Json details{
      {"database", database.path().string()}, {"already_stored", was_stored}, {"trials", database.trial_count(key)}};
  add_race(details, winner);
  Measured measured{candidate.template_name, candidate.config, winner.figures(), format_race(winner), details};
  if (!job.operation.verifies_ranges()) return measured;

  const std::vector<db::Verification> verifications = stored_verifications(database, others, key.operation);
  const VerificationRecord record(job.operation, job.device, candidate.config, verifications);
  add_verified(measured.details, record, job.problem.sizes);
  measured.verified_for = describe_ranges(record);
  measured.notes = verification_notes(record, job.problem.sizes);
  const std::string usual = default_config_of(job, job.problem).value_or(candidate.config);
  if (const VerificationRecord its(job.operation, job.device, usual, verifications); !its.faults().empty()) {
    measured.notes.push_back(
        fmt::format("calls outside every verified range will fail, since the default config failed {}",
                    describe_fault(its.faults()[0].stored)));
  }
  return measured;
}

/// A stored winner overrides the library's untuned choice, which a narrowed search did not have to beat.
void warn_if_narrowed_too_far(const TuneOptions& options, const Campaign& campaign, const db::Database& database,
                              const Winners& others) {
  constexpr double significant_loss = 2;
  if (options.search.narrowing.is_empty()) return;
  for (const DeviceFacts& device : campaign.kinds()) {
    for (const Case& each : options.workload.distinct()) {
      if (campaign.status(device, each) != TuneStatus::Tuned) continue;
      const Problem problem = each.problem();
      const double seconds = database.winner(to_key(problem, device)).value().finalist.timing.seconds;
      const auto guess = first_choice(*each.operation, problem, device, others);
      if (!guess || guess->forecast <= Seconds(0)) continue;
      const Seconds forecast = guess->forecast + separator_time(options.search.method.stored());
      if (seconds < significant_loss * forecast.count()) continue;
      return note(fmt::format(
          "warning: the library now runs this winner for {}, though its untuned choice, {}, is forecast to take {} "
          "and not {}. Tune again without --template and --set, or keep experiments in another --db",
          each.name().text(), guess->template_name, format_time(forecast.count()), format_time(seconds)));
    }
  }
}

/// Perhaps only one of a problem's alternatives has a template with the swept parameters.
std::vector<Case> problems_to_sweep(const TuneOptions& options, const DeviceFacts& device) {
  if (options.swept.empty()) return {};
  std::vector<Case> problems = options.workload.distinct();
  std::erase_if(problems,
                [&](const Case& each) { return !can_sweep(job_for(each, device, options.search), options.swept); });
  if (problems.empty()) {
    refuse_input(fmt::format("no template that can run this problem on {} has {}", device.name,
                             fmt::join(options.swept, " and ")));
  }
  return problems;
}

struct Sweeps {
  std::map<std::string, Sweep> done;
  std::optional<Failure> failure;  // Thrown after the winners are printed.
};

Sweeps run_sweeps(const TuneOptions& options, const std::vector<Case>& problems, const Campaign& campaign,
                  const TunerServices& services) {
  Sweeps sweeps;
  const DeviceFacts device = campaign.kinds()[0];
  for (const Case& problem : problems) {
    if (campaign.status(device, problem) == TuneStatus::Failed) continue;
    ProgressDisplay progress("Sweeping " + problem.name().text(), problem.work(), ProgressDisplay::Detail::Bar);
    try {
      sweeps.done.emplace(problem.name().text(),
                          sweep(job_for(problem, device, options.search), services, options.swept, progress));
    } catch (const Failure& failure) {
      if (failure.cause() == Cause::Interrupted) throw;
      sweeps.failure = failure;
    }
  }
  return sweeps;
}

void run_tune(const Flags& flags, const CommonOptions& common) {
  const TuneOptions options = read_tune_options(flags, common);
  MeasuringDatabases databases(common);
  const std::filesystem::path& path = databases.first_path();
  Winners& other_databases = databases.others();
  if (databases.is_first_open()) other_databases.prepend_calibrations(databases.open_first());

  catch_interrupts();
  std::optional<Worker> worker(this_program({worker_role}));
  const Compiler compiler(common.environment.compiler);
  const std::vector<NumberedGpu> gpus = find_gpus(*worker, options.devices, note);
  set_up_worker(*worker, gpus[0].device, options.workload, options.search.trial_timeout);
  const std::vector<Case> swept = problems_to_sweep(options, gpus[0].facts);
  std::unique_ptr<CompilePool> pool = options.compilers.start_pool(compiler);
  db::Database& database = databases.open_first();
  CampaignDisplay display(options.workload, gpus);
  Campaign campaign(options.workload, options.search, options.budget, gpus, database, display);
  using enum CeilingSurvey::Measure;
  const CeilingSurvey survey(options.budget         ? Never
                             : options.search.force ? Always
                                                    : IfUnknown,
                             common.databases(), gpus, *pool);
  campaign.run(*worker, *pool, other_databases);
  if (campaign.has(TuneStatus::Tuned) || campaign.has(TuneStatus::WasStored)) survey.finish(*worker, database, note);
  const Sweeps sweeps = run_sweeps(options, swept, campaign, {*pool, *worker, database, other_databases});
  const std::jthread closer([&] { pool.reset(); });  // In parallel, since the worker is as slow to end.
  worker.reset();

  // Results are read back from the database, so the run need not keep them.
  const std::vector<FailedCase> failed = campaign.failed_cases();
  print_report(options.workload, {common.json, options.search.method}, campaign.kinds(), failed,
               [&](const DeviceFacts& device, const Case& problem) -> std::optional<Measured> {
                 const TuneStatus status = campaign.status(device, problem);
                 if (status == TuneStatus::Failed) return std::nullopt;
                 Measured measured = read_measured(job_for(problem, device, options.search), database, other_databases,
                                                   status == TuneStatus::WasStored);
                 if (const auto found = sweeps.done.find(problem.name().text()); found != sweeps.done.end())
                   measured.details["sweep"] = sweep_json(found->second);
                 return measured;
               });
  for (const Case& problem : swept) {
    const auto found = sweeps.done.find(problem.name().text());
    if (!common.json && found != sweeps.done.end()) fmt::print("\n{}", sweep_text(problem, found->second));
  }
  if (!common.json && campaign.has(TuneStatus::Tuned)) {
    fmt::print("\nStored in {}\n", path.string());
  } else if (!common.json && campaign.has(TuneStatus::WasStored)) {
    fmt::print("\nAlready stored in {}; --force tunes again\n", path.string());
  }
  warn_if_narrowed_too_far(options, campaign, database, other_databases);
  throw_if_any(options.workload, failed, campaign.kinds().size());
  if (sweeps.failure) throw Failure(*sweeps.failure);
}

}  // namespace

constinit const CommandSpec tune_command{"", overview, add_tune_options, run_tune};

}  // namespace autotune
