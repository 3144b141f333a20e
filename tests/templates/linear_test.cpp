// The templates for scaled, quantized, gated and grouped products.
#include "compile/nvrtc.hpp"
#include "gemm/linear/checkpoint.hpp"
#include "support/linear_problems.hpp"
#include "support/matchers.hpp"

namespace autotune::test {
namespace {

TEST(LinearTemplates, HaveAValidDefaultWhereverTheyFit) {
  std::mt19937 random(1);
  for (const DeviceFacts& device : typical_devices()) {
    for (size_t i = 0; i < 20 * linear_kinds.size(); ++i) {
      const gemm::Gemm problem = random_linear_problem(linear_kinds[i % linear_kinds.size()], random);
      const Problem key = gemm::to_problem(problem);
      ASSERT_EQ(gemm::from_problem(key), problem) << to_text(key.variant);
      for (const auto& source : gemm::linear_templates(problem, device)) {
        if (source->why_unfit()) continue;
        std::vector<Config> configs = source->defaults();
        std::erase_if(configs, [&](const Config& config) { return source->why_refused(config).has_value(); });
        ASSERT_FALSE(configs.empty()) << source->name() << " on " << device.architecture << " for "
                                      << to_text(key.variant) << " " << to_text(key.sizes);
        EXPECT_THAT(source->estimate(configs[0]).value().count(), AllOf(testing::Gt(0), testing::Lt(1)));
        EXPECT_EQ(source->plan(configs[0]).scratch_bytes, 0);
      }
    }
  }
}

TEST(LinearTemplates, AreTunedOnEndsThatCoverAllRows) {
  for (const int64_t rows : {1, 1000, 3'000'001}) {
    const std::vector<int32_t> ends = gemm::test_ends({.shape = {rows, 8, 8, 128}, .grouping = gemm::Grouping::M});
    EXPECT_EQ(ends.size(), 128);
    EXPECT_TRUE(std::ranges::is_sorted(ends));
    EXPECT_EQ(ends.back(), rows);
  }
}

class EveryLinearKind : public testing::TestWithParam<std::tuple<int, int>> {};

TEST_P(EveryLinearKind, Compiles) {
  const auto [major, architecture] = GetParam();
  const auto library = SharedLibrary::open_from_toolkit(fmt::format("libnvrtc.so.{}", major));
  if (!library) GTEST_SKIP() << "needs NVRTC " << major;
  const Nvrtc nvrtc(library->path(), std::nullopt);
  if (!nvrtc.knows(fmt::format("sm_{}", architecture))) GTEST_SKIP() << "needs a later NVRTC";
  const auto expect_to_compile = [&](const Plan& plan) {
    const Kernel& kernel = plan.launches.at(0).kernel;
    const Build build = nvrtc.compile(kernel);
    EXPECT_TRUE(build.succeeded()) << to_text(kernel.macros) << "\n" << build.log;
    // What ptxas says when it has to serialise wgmma or ignore setmaxnreg.
    EXPECT_THAT(build.log, testing::Not(HasSubstr("Performance Loss"))) << to_text(kernel.macros);
  };

  const DeviceFacts device = typical_device(std::to_string(architecture));
  std::mt19937 random(static_cast<unsigned>(major * architecture));
  for (const LinearKind& kind : linear_kinds) {
    if (architecture >= 80)
      expect_to_compile(random_linear_case(kind, architecture == 90 ? "hopper" : "mma", "", device, random).plan);
  }
  const LinearCase any = random_linear_case(pick(random, linear_kinds), "direct", "", device, random);
  expect_to_compile(any.plan);
  expect_to_compile(gemm::linear_test_case(any.problem, device).reference);
  expect_to_compile(gemm::Checkpoint{.n = 64, .k = 128}.plan(device));
}

INSTANTIATE_TEST_SUITE_P(
    Nvrtc, EveryLinearKind,
    testing::ValuesIn(std::vector<std::tuple<int, int>>{{13, 75}, {12, 80}, {12, 90}, {13, 90}, {13, 120}}),
    [](const auto& each) { return fmt::format("{}_sm_{}", std::get<0>(each.param), std::get<1>(each.param)); });

}  // namespace
}  // namespace autotune::test
