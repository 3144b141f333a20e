// The two commands that measure: tuning, and bench.
#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "cli/format.hpp"
#include "cli/json.hpp"
#include "cli/progress.hpp"
#include "launch/device.hpp"
#include "process/interrupt.hpp"
#include "worker/worker.hpp"

namespace autotune {
namespace {

struct Measured {
  gemm::Gemm problem;
  std::string template_name;
  std::string config;
  db::Benchmark benchmark;
  std::string remark;  // Follows the config in the text.
  Json details;        // Follows the measurement in the JSON.
};

std::string format_spread(const db::Timing& timing) { return fmt::format("{:.1f}%", timing.spread * 100); }

void print_as_text(const DeviceFacts& device, const std::vector<Measured>& results) {
  Table table{{"type", "time", "spread", "TFLOP/s", "error", "| cuBLAS", "spread", "error", "| ratio"}};
  Table configs;
  for (const Measured& result : results) {
    const auto& [timing, baseline_name, baseline] = result.benchmark;
    std::vector<std::string> row{format_type(result.problem), format_time(timing.seconds), format_spread(timing),
                                 format_tflops(result.problem.flops(), timing.seconds),
                                 fmt::format("{:.1e}", timing.error)};
    if (baseline) {
      row.insert(row.end(),
                 {"| " + format_time(baseline->seconds), format_spread(*baseline),
                  fmt::format("{:.1e}", baseline->error), fmt::format("| {:.3f}", baseline->seconds / timing.seconds)});
    } else {
      row.insert(row.end(), {"| -", "-", "-", "| -"});
    }
    table.push_back(row);
    configs.push_back({row[0], result.template_name + " " + result.config + result.remark});
  }
  fmt::print("{} on {}\n{}\n{}", format_shape(results[0].problem), device.name, format_table(table),
             format_table(configs));
}

void print_results(const Invocation& invocation, const DeviceFacts& device, const std::vector<Measured>& results) {
  if (!invocation.json) return print_as_text(device, results);
  Json list = Json::array();
  for (const Measured& result : results) {
    Json json = result_json(gemm::to_problem(result.problem), result.template_name, parse_settings(result.config));
    add_measurement(json, result.benchmark, result.problem.flops());
    json.update(result.details);
    list.push_back(json);
  }
  print_json({{"gpu", gpu_json(device)}, {"results", list}});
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
  Comparison comparison = worker.compare(named);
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

}  // namespace

void run_tune(const Invocation& invocation) {
  const Clock::time_point started_at = Clock::now();
  if (invocation.environment.databases.paths.empty()) {
    throw Failure(Cause::BadInput, "there is no home folder to keep the database in; name one with --db");
  }
  // A bad file is reported before the GPU is looked for, but none is created without a GPU.
  const std::filesystem::path path = invocation.environment.databases.paths[0];
  if (std::error_code unknown; std::filesystem::exists(path, unknown)) open_target(path);
  const DeviceFacts device = read_facts(device_at(invocation.device));
  const Compiler compiler(invocation.environment.compiler);
  std::optional<CompilePool> pool(std::in_place, compiler, this_program({compiler_role}), invocation.jobs);
  db::Database database = open_target(path);
  Worker worker = start_worker(invocation);

  std::vector<std::pair<gemm::Gemm, TuneResult>> tuned;
  size_t left = invocation.problems.size();
  for_each_problem(invocation, [&](const gemm::Gemm& problem) {
    TuneJob job{gemm::operation(), gemm::to_problem(problem), device, invocation.search};
    if (auto& budget = job.options.budget) *budget = (*budget - (Clock::now() - started_at)) / left--;
    ProgressDisplay progress(format_type(problem) + " " + format_shape(problem), problem.flops());
    tuned.emplace_back(problem, tune(job, {*pool, worker, database, progress}));
  });
  pool.reset();  // The compilers' memory is free before cuBLAS takes its own.

  std::vector<Measured> results;
  for (auto& [problem, result] : tuned) {
    db::Winner& winner = result.winner;
    const db::Candidate& candidate = winner.finalist.candidate;
    if (!winner.benchmark) {
      note(fmt::format("{}: timing the winner through the library, beside cuBLAS", format_type(problem)));
      const Comparison found = compare(invocation, worker, problem, {path});
      if (found.template_name != candidate.template_name || found.config != candidate.config) {
        throw Failure(Cause::Internal, fmt::format("the winner is stored, but the library ran {} {} in its place; "
                                                   "another tuner may have replaced it. Run the command again",
                                                   found.template_name, found.config));
      }
      winner.benchmark = found.benchmark;
      database.add_benchmark(winner.race_id, *winner.benchmark);
    } else if (!winner.benchmark->baseline) {
      note(fmt::format("{}: no baseline is stored; `autotune bench` tries cuBLAS again", format_type(problem)));
    }
    results.push_back({problem, candidate.template_name, candidate.config, *winner.benchmark,
                       winner.partial ? " (partial: the budget ended the search)" : "",
                       Json{{"database", path.string()},
                            {"already_stored", result.was_stored},
                            {"partial", winner.partial},
                            {"trials", database.trial_count(winner.key)},
                            {"tuned_at", winner.finished_at}}});
  }
  print_results(invocation, device, results);
  if (invocation.json) return;
  const bool all_stored = std::ranges::all_of(tuned, [](const auto& each) { return each.second.was_stored; });
  fmt::print("\n{} {}{}\n", all_stored ? "Already stored in" : "Stored in", path.string(),
             all_stored ? "; --force tunes again" : "");
}

void run_bench(const Invocation& invocation) {
  if (invocation.environment.databases.origin == DatabaseList::Origin::Caller) read_winners(invocation);
  const DeviceFacts device = read_facts(device_at(invocation.device));
  Worker worker = start_worker(invocation);
  std::vector<Measured> results;
  for (const gemm::Gemm& problem : invocation.problems) {
    const Comparison found = compare(invocation, worker, problem, invocation.environment.databases.paths);
    results.push_back({problem, found.template_name, found.config, found.benchmark,
                       found.is_exact_match ? "" : " (a default: not tuned yet)",
                       Json{{"match", found.is_exact_match ? "exact" : "default"},
                            {"database", found.is_exact_match ? Json(found.database) : Json()}}});
  }
  print_results(invocation, device, results);
}

}  // namespace autotune
