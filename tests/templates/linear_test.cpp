// The templates for scaled, quantized, gated and grouped products.
#include "gemm/linear/checkpoint.hpp"
#include "support/linear_problems.hpp"
#include "support/matchers.hpp"
#include "templates/compiling.hpp"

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

class EveryLinearKind : public WithToolchain {};

TEST_P(EveryLinearKind, Compiles) {
  for (const LinearKind& kind : linear_kinds) {
    if (device_.architecture >= 80)
      expect_to_compile(
          random_linear_case(kind, device_.architecture == 90 ? "hopper" : "mma", "", device_, random_).plan);
  }
  const LinearCase any = random_linear_case(pick(random_, linear_kinds), "direct", "", device_, random_);
  expect_to_compile(any.plan);
  expect_to_compile(gemm::linear_test_case(any.problem, device_).reference);
  expect_to_compile(gemm::Checkpoint{.n = 64, .k = 128}.plan(device_));
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, EveryLinearKind,
                         testing::ValuesIn(std::vector<Toolchain>{{13, 75}, {12, 80}, {12, 90}, {13, 90}, {13, 120}}),
                         WithToolchain::label);

}  // namespace
}  // namespace autotune::test
