// Random configs of the wide `mma` and `simt` on random problems, against the reference and between guard bands.
#include "support/wide.hpp"

#include "gemm/wide/tiled/tiled.hpp"
#include "support/tiled_problems.hpp"

namespace autotune::test {
namespace {

class WideTiled : public AgainstReference, public testing::WithParamInterface<size_t> {
 protected:
  void SetUp() override {
    AgainstReference::SetUp();
    if (!IsSkipped() && !kind().is_on(facts())) GTEST_SKIP() << "needs FP64 tensor cores";
  }

  static const TiledKind& kind() { return tiled_kinds[GetParam()]; }

  CallValues random_values() {
    CallValues values{.conjugates = random_() % 4, .padding = pick<int64_t>(random_, {0, 0, 5, 16})};
    if (random_() % 2 == 0) values.alpha = 1;
    return values;
  }

  Run random_run(std::string_view fixed, int64_t least_k, const DeviceFacts& device) {
    const TiledCase made = random_tiled_case(kind(), fixed, least_k, device, random_);
    return {made.problem, made.plan, random_values(), to_text(made.config)};
  }

  std::mt19937& random() { return random_; }

 private:
  // --gtest_random_seed=N draws other problems.
  std::mt19937 random_{static_cast<unsigned>(GTEST_FLAG_GET(random_seed)) * 100 + static_cast<unsigned>(GetParam())};
};

TEST_P(WideTiled, AgreesWithTheReferenceOnRandomProblems) {
  DeviceFacts smaller_gpu = facts();  // So that stream-K has whole tiles too.
  smaller_gpu.sm_count = 2;
  std::vector<Run> runs{random_run("cluster_k=1 split_k=1 warps_k=1", 1, facts()),
                        random_run("cluster_k=1 split_k=1 stages=2", 1, facts()),
                        random_run("cluster_k=1 split_k=1 warps_k=1", 140000, facts()),
                        random_run("cluster_k=1 split_k=3", 100, facts()),
                        random_run("cluster_k=1 split_k=48", 3000, facts()),
                        random_run("cluster_k=1 split_k=stream", 300, smaller_gpu)};
  if (facts().architecture >= 90) {
    runs.push_back(random_run("cluster_k=2 split_k=1", 9, facts()));
    runs.push_back(random_run("split_k=1 tile_k=16", 120, facts()));
  }
  if (facts().architecture >= 90 && kind().family == "mma") {
    runs.push_back(random_run("loads=tma cluster_k=1 split_k=1 warps_k=1", 1, facts()));
    runs.push_back(random_run("loads=tma cluster_k=3 split_k=1", 40, facts()));
    runs.push_back(random_run("loads=tma cluster_k=1 split_k=stream warps_k=1", 300, smaller_gpu));
    runs.push_back(random_run("loads=tma cluster_k=1 split_k=stream warps_k=4", 300, smaller_gpu));
  }
  expect_right(runs);
}

TEST_P(WideTiled, HasRightDefaults) {
  std::vector<Run> runs;
  for (const gemm::Shape shape : {gemm::Shape{1530, 1410, 210}, {1, 777, 2001}, {130, 70, 33, 50}}) {
    const gemm::Gemm problem =
        wide_problem(shape, kind().type, gemm::layout_names[random()() % 4], !is_wide(kind().type));
    const Templates templates = templates_of(problem, facts());
    runs.push_back(
        run_of(problem, kind().family, find_template(templates, kind().family)->defaults().at(0), random_values()));
  }
  expect_right(runs);
}

INSTANTIATE_TEST_SUITE_P(Every, WideTiled, testing::Range<size_t>(0, tiled_kinds.size()),
                         [](const auto& each) { return tiled_kinds[each.param].label(); });

using WideStandby = AgainstReference;

TEST_F(WideStandby, ComputesOnlyIfItsFlagIsSet) {
  for (const ElementType type : {ElementType::F64, ElementType::C64, ElementType::C128}) {
    const gemm::Gemm problem =
        wide_problem(type == ElementType::F64 ? gemm::Shape{2500, 2100, 40} : gemm::Shape{300, 200, 40}, type);
    for (const uint32_t flag : {0U, 1U}) {
      const DeviceMemory memory = upload(std::vector{flag});
      const Word address = Word::constant(static_cast<int64_t>(memory.get()));
      const Plan plan{.launches = {gemm::wide::standby_launch(problem, facts(), address)}};
      const testing::AssertionResult result = is_right({problem, plan});
      EXPECT_EQ(static_cast<bool>(result), flag != 0) << result.message();
    }
  }
}

}  // namespace
}  // namespace autotune::test
