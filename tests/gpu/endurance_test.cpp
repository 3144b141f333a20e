// Faults that show only once in many calls.
#include "dispatch/environment.hpp"
#include "measure/method.hpp"
#include "support/gpu.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

using Endurance = OnGpu;

// Narrow tiles that are stored directly keep the way to the other blocks busy, so their last releases come late.
TEST_F(Endurance, NoBlockOfAClusterExitsBeforeTheOthersReleasesReachIt) {
  if (facts().architecture != 90) GTEST_SKIP() << "it needs sm_90";
  gemm::Gemm problem = cube(512, ElementType::BF16);
  problem.shape.k = 64;
  problem.shape.batch = 64;
  problem.b.k_major = true;
  const Templates templates = templates_of(problem, facts());
  const Compiler compiler(read_environment().compiler);
  Loader loader([&](const Kernel& kernel) { return compiler.cubin(kernel); });
  TestBench bench(gemm::operation().test_case(gemm::to_problem(problem), facts()), CacheMode::Cold, device(),
                  bench_stream(), loader);

  std::vector<Runner> runners;
  for (const char* changes :
       {"tile_n=8 stages=4 cluster_n=2", "tile_m=256 tile_n=8 stages=4 cluster_m=2 multicast=turns",
        "tile_m=256 tile_n=16 stages=6 cluster_n=4", "tile_m=64 tile_n=32 stages=16 cluster_m=2"}) {
    const Plan plan = find_template(templates, "hopper")->plan(changed(plain_hopper, changes));
    runners.push_back(runner_of(PreparedPlan(plan, loader, device())));
  }
  for (const Outcome& outcome : time_together(bench, runners, {5, Seconds(0.1)})) {
    EXPECT_EQ(outcome.status, Status::Timed) << outcome.message;
  }
}

}  // namespace
}  // namespace autotune::test
