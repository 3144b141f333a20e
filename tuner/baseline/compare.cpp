#include "baseline/compare.hpp"

#include <algorithm>
#include <autotune/autotune.hpp>

#include "api/gemm_call.hpp"
#include "baseline/cublas.hpp"
#include "measure/method.hpp"

namespace autotune {
namespace {

/// cuBLAS is not held to our tolerance, since some of its kernels keep partial sums in 16 bits. Its error is published.
bool computes_the_problem(Rig& rig, const Runner& runner) {
  try {
    return rig.verify(runner, Rig::Scratch::Poisoned).error < 0.05;
  } catch (const Failure&) {
    return false;
  }
}

/// A short race of all, then a longer one of the leaders.
std::optional<Runner> fastest(Rig& rig, std::vector<Runner> runners) {
  std::erase_if(runners, [&](const Runner& runner) { return !computes_the_problem(rig, runner); });
  for (const auto& [length, kept] : {std::pair{RaceLength{1, Seconds(1e-3)}, size_t{3}}, {finalists_race, 1}}) {
    if (runners.size() <= kept) continue;
    const std::vector<Outcome> outcomes = race(rig, runners, length);
    std::multimap<double, Runner> by_time;
    for (size_t i = 0; i < runners.size(); ++i) by_time.emplace(outcomes[i].timing.seconds, runners[i]);
    runners.clear();
    for (auto entry = by_time.begin(); runners.size() < kept; ++entry) runners.push_back(entry->second);
  }
  return runners.empty() ? std::nullopt : std::optional(runners[0]);
}

Runner library_runner(const Library& library, const gemm::Gemm& problem, size_t workspace_bytes) {
  return {[&library, problem, workspace_bytes](Slots slots, CUdeviceptr scratch, CUstream stream) {
            autotune_gemm_args args = to_args(problem, slots);
            args.workspace = as_pointer(scratch);
            args.workspace_bytes = workspace_bytes;
            library.gemm(args, stream);
          },
          static_cast<int64_t>(workspace_bytes)};
}

}  // namespace

Comparison compare_with_baseline(Rig& rig, const gemm::Gemm& problem, const std::string& databases,
                                 const std::optional<Separator>& separator) {
  autotune_options options = AUTOTUNE_OPTIONS_INIT;
  if (!databases.empty()) options.databases = databases.c_str();
  const Library library(options);
  const autotune_selection selection = library.select(to_args(problem, rig.sets()[0]), rig.stream());

  const auto separated = [&](const Runner& runner) { return separator ? separator->after(runner) : runner; };
  std::vector<Runner> runners{separated(library_runner(library, problem, selection.workspace_bytes))};
  std::vector<std::string> names{"autotune"};
  CublasRunners cublas = cublas_runners(problem, rig);
  if (cublas.gemm_ex && computes_the_problem(rig, *cublas.gemm_ex)) {
    runners.push_back(separated(*cublas.gemm_ex));
    names.emplace_back("cublasGemmEx");
  }
  // Before they race each other, since the best with a separator may not be the best without.
  std::ranges::transform(cublas.heuristics, cublas.heuristics.begin(), separated);
  if (const auto best = fastest(rig, std::move(cublas.heuristics))) {
    runners.push_back(*best);
    names.emplace_back("cublasLtMatmul");
  }

  const std::vector<Outcome> outcomes = race(rig, runners, published_race);
  if (outcomes[0].status != Status::Timed) {
    throw Failure(Cause::Internal, "the library gave a wrong result: " + outcomes[0].message);
  }
  Comparison comparison{.is_exact_match = selection.match == AUTOTUNE_MATCH_EXACT,
                        .template_name = selection.template_name,
                        .config = selection.config,
                        .database = selection.database,
                        .benchmark = {.timing = outcomes[0].timing}};
  const auto baseline = std::min_element(outcomes.begin() + 1, outcomes.end(), [](const Outcome& a, const Outcome& b) {
    return a.timing.seconds < b.timing.seconds;
  });
  if (baseline == outcomes.end()) {
    comparison.why_no_baseline = cublas.why_none.empty() ? "cuBLAS does not support this problem" : cublas.why_none;
  } else {
    comparison.benchmark.baseline_name = names[static_cast<size_t>(baseline - outcomes.begin())];
    comparison.benchmark.baseline = baseline->timing;
  }
  return comparison;
}

}  // namespace autotune
