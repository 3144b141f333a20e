// The two commands that measure: tuning, and bench.
#include <fmt/format.h>

#include <cstdio>

#include "cli/commands/budget.hpp"
#include "cli/commands/commands.hpp"
#include "cli/format.hpp"
#include "cli/progress.hpp"
#include "cli/results/report.hpp"
#include "launch/device.hpp"
#include "process/interrupt.hpp"
#include "worker/worker.hpp"

namespace autotune {
namespace {

/// By `format_problem`.
using Measurements = std::map<std::string, Measured>;

void print_report(const Invocation& invocation, const DeviceFacts& device, const Measurements& measurements,
                  const std::vector<FailedCase>& failures) {
  Report report{device, invocation.workload, invocation.separate_calls, {}, failures};
  for (const Case& asked : invocation.cases) {
    const auto found = measurements.find(format_problem(asked.problem));
    if (found != measurements.end()) report.results.push_back({asked, found->second});
  }
  if (invocation.json) return print_json(report_json(report));
  fmt::print("{}", report_text(report));
}

void throw_if_any(const Invocation& invocation, const std::vector<FailedCase>& failures) {
  if (failures.empty()) return;
  std::string text = fmt::format("{} of {} cases failed:", failures.size(), invocation.cases.size());
  for (const auto& [asked, message] : failures) {
    text += fmt::format("\n  {}:{}: {}: {}", invocation.workload, asked.line, format_problem(asked.problem), message);
  }
  std::fflush(stdout);  // Where both streams go to one place, this still follows the report.
  throw Failure(Cause::Internal, text);
}

/// A workload's figures are shown as they come, since its report may be a long way off.
void note_measurement(const gemm::Gemm& problem, const db::Benchmark& benchmark, size_t number, size_t count) {
  const double seconds = benchmark.timing.seconds;
  note(fmt::format("[{}/{}] {}: {}{}", number, count, format_problem(problem), format_time(seconds),
                   benchmark.baseline ? fmt::format(", ratio {:.3f}", benchmark.baseline->seconds / seconds) : ""));
}

Worker start_worker(const Invocation& invocation) {
  catch_interrupts();
  return Worker(this_program({worker_role, std::to_string(invocation.device)}));
}

Comparison compare(const Invocation& invocation, Worker& worker, const gemm::Gemm& problem,
                   const std::vector<std::filesystem::path>& databases) {
  std::string named;
  if (invocation.environment.databases.origin == DatabaseList::Origin::Caller) {
    for (const std::filesystem::path& path : databases) named += path.string() + ":";
  }
  worker.prepare(gemm::to_problem(problem), invocation.search.cache);
  Comparison comparison = worker.compare(named, invocation.separate_calls);
  if (!comparison.benchmark.baseline) note("No baseline: " + comparison.why_no_baseline);
  return comparison;
}

db::Database open_target(const std::filesystem::path& path) {
  try {
    return db::Database::open_to_write(path);
  } catch (const db::Error& error) {
    throw Failure(Cause::BadInput, fmt::format("{}. Name another database with --db", error.what()));
  }
}

/// Times the winner through the library and stores that, unless an earlier run has.
Measured publish(const Invocation& invocation, Worker& worker, db::Database& database, const gemm::Gemm& problem,
                 const TuneResult& result) {
  const db::Winner& winner = result.winner;
  const db::Candidate& candidate = winner.finalist.candidate;
  const std::filesystem::path& path = invocation.environment.databases.paths[0];
  std::optional<db::Benchmark> benchmark = winner.benchmark;
  if (!benchmark) {
    note(fmt::format("{}: timing the winner through the library, beside cuBLAS", format_problem(problem)));
    const Comparison found = compare(invocation, worker, problem, {path});
    if (found.template_name != candidate.template_name || found.config != candidate.config) {
      throw Failure(Cause::Internal, fmt::format("the winner is stored, but the library ran {} {} in its place; "
                                                 "another tuner may have replaced it. Run the command again",
                                                 found.template_name, found.config));
    }
    benchmark = found.benchmark;
    database.add_benchmark(winner.race_id, *benchmark);
  } else if (!benchmark->baseline) {
    note(fmt::format("{}: no baseline is stored; `autotune bench` tries cuBLAS again", format_problem(problem)));
  }
  return {candidate.template_name, candidate.config, *benchmark,
          winner.partial ? " (partial: the budget ended the search)" : "",
          Json{{"database", path.string()},
               {"already_stored", result.was_stored},
               {"partial", winner.partial},
               {"trials", database.trial_count(winner.key)},
               {"tuned_at", winner.finished_at}}};
}

}  // namespace

void run_tune(const Invocation& invocation) {
  const Clock::time_point started_at = Clock::now();
  if (invocation.environment.databases.paths.empty()) {
    throw Failure(Cause::BadInput, "there is no home folder to keep the database in; name one with --db");
  }
  // A bad file is reported before the GPU is looked for, but none is created without a GPU.
  const std::filesystem::path path = invocation.environment.databases.paths[0];
  std::optional<db::Database> existing;
  if (std::error_code unknown; std::filesystem::exists(path, unknown)) existing = open_target(path);
  const DeviceFacts device = read_facts(device_at(invocation.device));
  const Compiler compiler(invocation.environment.compiler);
  std::optional<CompilePool> pool(std::in_place, compiler, this_program({compiler_role}), invocation.jobs);
  db::Database database = existing ? std::move(*existing) : open_target(path);
  Worker worker = start_worker(invocation);

  const size_t count = distinct_problems(invocation).size();
  size_t number = 0;
  Budget budget(invocation.search.budget, count, Clock::now() - started_at);
  Measurements measurements;
  std::vector<std::pair<gemm::Gemm, TuneResult>> unpublished;
  bool all_stored = true;
  const std::vector<FailedCase> failures = for_each_problem(invocation, [&](const gemm::Gemm& problem) {
    ++number;
    throw_if_interrupted();
    TuneJob job{gemm::operation(), gemm::to_problem(problem), device, invocation.search};
    job.options.budget = budget.take_share();
    const Clock::time_point search_started_at = Clock::now();
    ProgressDisplay progress(format_problem(problem), problem.flops());
    const TuneResult result = tune(job, {*pool, worker, database, progress});
    budget.settle(Clock::now() - search_started_at);
    all_stored &= result.was_stored;
    if (invocation.workload.empty()) return unpublished.push_back({problem, result});
    // At once, so that an interrupted run has lost nothing.
    const Measured measured = publish(invocation, worker, database, problem, result);
    measurements.emplace(format_problem(problem), measured);
    note_measurement(problem, measured.benchmark, number, count);
  });
  pool.reset();  // The compilers' memory is free before cuBLAS takes its own.
  for (const auto& [problem, result] : unpublished) {
    measurements.emplace(format_problem(problem), publish(invocation, worker, database, problem, result));
  }

  print_report(invocation, device, measurements, failures);
  if (!invocation.json && !measurements.empty()) {
    fmt::print("\n{} {}{}\n", all_stored ? "Already stored in" : "Stored in", path.string(),
               all_stored ? "; --force tunes again" : "");
  }
  throw_if_any(invocation, failures);
}

void run_bench(const Invocation& invocation) {
  if (invocation.environment.databases.origin == DatabaseList::Origin::Caller) read_winners(invocation);
  const DeviceFacts device = read_facts(device_at(invocation.device));
  Worker worker = start_worker(invocation);
  const size_t count = distinct_problems(invocation).size();
  size_t number = 0;
  Measurements measurements;
  const std::vector<FailedCase> failures = for_each_problem(invocation, [&](const gemm::Gemm& problem) {
    ++number;
    const Comparison found = compare(invocation, worker, problem, invocation.environment.databases.paths);
    measurements[format_problem(problem)] = {found.template_name, found.config, found.benchmark,
                                             found.is_exact_match ? "" : " (a default: not tuned yet)",
                                             Json{{"match", found.is_exact_match ? "exact" : "default"},
                                                  {"database", found.is_exact_match ? Json(found.database) : Json()}}};
    if (!invocation.workload.empty()) note_measurement(problem, found.benchmark, number, count);
  });
  print_report(invocation, device, measurements, failures);
  throw_if_any(invocation, failures);
}

}  // namespace autotune
