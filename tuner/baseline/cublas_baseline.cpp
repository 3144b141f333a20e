#include <algorithm>
#include <map>

#include "api/gemm_args.hpp"
#include "baseline/baseline.hpp"
#include "baseline/cublas.hpp"
#include "baseline/substitute.hpp"

namespace autotune {
namespace {

/// A cuBLASLt algorithm is stored only if it beats cuBLAS's default by more than the noise of picking the best of many.
constexpr double least_algorithm_gain = 1.02;

/// cuBLAS is not held to our tolerance, since some of its kernels keep partial sums in 16 bits. Its error is published.
bool computes_the_problem(TestBench& bench, const Runner& runner) {
  try {
    return bench.verify(runner, TestBench::Scratch::Poisoned).error < 0.05;
  } catch (const Failure&) {
    return false;
  }
}

Runner library_runner(const Library& library, const gemm::Gemm& problem, size_t scratch_bytes) {
  return {[&library, problem, scratch_bytes](Slots slots, CUdeviceptr scratch, CUstream stream) {
            GemmArgs made(problem, slots);
            autotune_gemm_args& args = made.args;
            args.workspace = as_pointer(scratch);
            args.workspace_bytes = scratch_bytes;
            if (problem.grouping == gemm::Grouping::None) return library.gemm(args, stream);
            library.grouped(args, to_groups(problem, slots), stream);
          },
          static_cast<int64_t>(scratch_bytes)};
}

autotune_selection library_selection(const Library& library, const gemm::Gemm& problem, const TestBench& bench) {
  const GemmArgs made(problem, bench.sets()[0]);
  if (problem.grouping == gemm::Grouping::None) return library.select(made.args, bench.stream());
  return library.select_grouped(made.args, to_groups(problem, bench.sets()[0]), bench.stream());
}

/// A substitute runs on a bench of its own, whose operands leave L2 as the problem's do. Its algorithms are not stored,
/// since they do not compute the problem.
CublasRunners runners_for(const gemm::Gemm& problem, const BaselineSetting& setting) {
  const std::optional<Substitute> substitute = substitute_for(problem);
  if (!substitute) return cublas_runners(problem, setting.bench);
  std::shared_ptr<TestBench> bench;
  try {
    bench = setting.make_bench(unchecked_test_case(substitute->product, setting.device));
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::OutOfMemory) throw;
    return {.why_none = "the GPU has no room for the operands of " + substitute->description};
  }
  CublasRunners runners = cublas_runners(substitute->product, *bench);
  for (CublasRunner& each : runners.list) {
    each.runner.own_bench = bench;
    each.name += " on " + substitute->description;
    each.algorithm.clear();
  }
  return runners;
}

class CublasBaseline final : public Baseline {
 public:
  explicit CublasBaseline(BaselineSetting setting) : setting_(std::move(setting)) {
    if (cublas_.list.size() > setting_.most_algorithms) cublas_.list.resize(setting_.most_algorithms);
    std::erase_if(cublas_.list, [&](const CublasRunner& each) { return !computes_the_problem(bench_, each.runner); });
    // Add separators before the heuristics race, since the best with a separator may not be the best without.
    for (CublasRunner& each : cublas_.list) each.runner = setting_.as_timed(each.runner);
  }

  /// cuBLAS's default always stays.
  void keep_fastest(size_t count, Rounds rounds) override {
    std::vector<CublasRunner>& list = cublas_.list;
    if (list.size() <= 1 + count) return;
    std::vector<Runner> runners;
    for (const CublasRunner& each : std::span(list).subspan(1)) runners.push_back(each.runner);
    const std::vector<Outcome> outcomes = time_together(bench_, runners, rounds);
    std::multimap<double, CublasRunner> by_time;
    for (size_t i = 0; i < runners.size(); ++i) by_time.emplace(outcomes[i].timing.seconds, list[1 + i]);
    list.resize(1);
    for (auto entry = by_time.begin(); list.size() <= count; ++entry) list.push_back(entry->second);
  }

  Comparison compare(const Library& library, const std::string& /*kernel_name*/, Rounds rounds) const override {
    const autotune_selection selection = library_selection(library, problem_, bench_);
    std::vector<Runner> runners{setting_.as_timed(library_runner(library, problem_, selection.workspace_bytes))};
    for (const CublasRunner& each : cublas_.list) runners.push_back(each.runner);

    const std::vector<Outcome> outcomes = time_together(bench_, runners, rounds);
    if (outcomes[0].status != Status::Timed) {
      throw Failure(Cause::Internal, "the library gave a wrong result: " + outcomes[0].message);
    }
    Comparison comparison{.match = static_cast<Match>(selection.match),
                          .template_name = selection.template_name,
                          .config = selection.config,
                          .database = selection.database,
                          .benchmark = {.timing = outcomes[0].timing}};
    const auto fastest = std::min_element(outcomes.begin() + 1, outcomes.end(), [](const Outcome& a, const Outcome& b) {
      return a.timing.seconds < b.timing.seconds;
    });
    if (fastest == outcomes.end()) {
      comparison.why_no_baseline = cublas_.why_none.empty() ? "cuBLAS does not support this problem" : cublas_.why_none;
    } else {
      const CublasRunner& best = cublas_.list[static_cast<size_t>(fastest - outcomes.begin() - 1)];
      comparison.benchmark.baseline_name = best.name;
      comparison.benchmark.baseline = fastest->timing;
      const double gain = outcomes[1].timing.seconds / fastest->timing.seconds;
      if (!best.algorithm.empty() && gain >= least_algorithm_gain)
        comparison.benchmark.algorithm = {best.algorithm, gain};
    }
    return comparison;
  }

 private:
  BaselineSetting setting_;
  TestBench& bench_ = setting_.bench;
  gemm::Gemm problem_ = gemm::from_problem(setting_.problem);
  CublasRunners cublas_ = runners_for(problem_, setting_);
};

}  // namespace

std::unique_ptr<Baseline> make_cublas_baseline(BaselineSetting setting) {
  return std::make_unique<CublasBaseline>(std::move(setting));
}

}  // namespace autotune
