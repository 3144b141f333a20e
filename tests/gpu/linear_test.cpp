// Random configs of the kernels for scaled, quantized, gated and grouped products, against FP64 and between guard
// bands.
#include <cstring>

#include "dispatch/environment.hpp"
#include "measure/test_bench.hpp"
#include "support/gpu.hpp"
#include "support/linear_problems.hpp"

namespace autotune::test {
namespace {

/// The routing of tuning; most groups empty; all rows in one; rows past the last end; ends that decrease or overshoot.
std::vector<int32_t> ends_of_kind(const gemm::Gemm& problem, size_t nth, std::mt19937& random) {
  std::vector<int32_t> ends = gemm::test_ends(problem);
  const int32_t rows = ends.back();
  const size_t chosen = random() % ends.size();
  for (size_t group = 0; group < ends.size(); ++group) {
    int32_t& end = ends[group];
    if (nth == 1 && random() % 4 != 0) end = group > 0 ? ends[group - 1] : 0;
    if (nth == 2) end = group < chosen ? 0 : rows;
    if (nth == 3) end = end * 2 / 3;
    if (nth == 4)
      end += pick<int32_t>(random, {0, 0, 0, 0, -rows / 3, -rows - 1, rows / 9, group < chosen ? 0 : 1 << 30});
  }
  return ends;
}

class Linear : public OnGpu, public testing::WithParamInterface<size_t> {};

TEST_P(Linear, AgreesWithFp64OnRandomProblems) {
  const LinearKind& kind = linear_kinds[GetParam()];
  const Compiler compiler(read_environment().compiler);
  Loader loader([&](const Kernel& kernel) { return compiler.cubin(kernel); });
  // --gtest_random_seed=N draws other problems.
  std::seed_seq seed{GTEST_FLAG_GET(random_seed), static_cast<int>(GetParam())};
  std::mt19937 random(seed);
  std::mt19937 routing(seed);
  for (const auto& [family, fixed] : linear_aims(kind)) {
    if ((family == "hopper" && facts().architecture != 90) || (family == "mma" && facts().architecture < 80)) continue;
    const LinearCase each = random_linear_case(kind, family, fixed, facts(), random);
    SCOPED_TRACE(each.description);
    // With few blocks, each gets many tiles.
    const Runner runner = runner_of(PreparedPlan(each.plan, loader, device(), routing() % 2 == 0 ? 8 : 1024));
    for (size_t nth = 0; nth < (kind.grouping == gemm::Grouping::None ? 1U : 5U); ++nth) {
      TestCase test_case = gemm::linear_test_case(each.problem, facts());
      if (nth > 0) {
        std::ranges::find(test_case.buffers, gemm::AddressEnds, &Buffer::slot)->fill.file.generate =
            [ends = ends_of_kind(each.problem, nth, routing)](int64_t /*offset*/, std::span<char> bytes) {
              std::memcpy(bytes.data(), ends.data(), bytes.size());
            };
      }
      TestBench bench(test_case, CacheMode::Warm, device(), bench_stream(), loader);
      EXPECT_EQ(bench.verify(runner, TestBench::Scratch::Poisoned).fault, "") << "with routing " << nth;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Every, Linear, testing::Range<size_t>(0, linear_kinds.size()),
                         [](const auto& each) { return linear_kinds[each.param].label; });

}  // namespace
}  // namespace autotune::test
