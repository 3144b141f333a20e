// The host's side of the tiny family: which problems it takes, and how it lays them out in shared memory.
#include "gemm/families/tiny/tiny.hpp"

#include <set>

#include "gemm/families/tiny/layout.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "templates/compiling.hpp"

namespace autotune::test {
namespace {

const std::vector<ElementType> tiny_types{ElementType::F32, ElementType::F16, ElementType::BF16, ElementType::E4M3,
                                          ElementType::F64, ElementType::C64, ElementType::C128};

gemm::Gemm tiny_batch(gemm::Shape shape, ElementType type) {
  gemm::Gemm problem = gemm::plain_product(shape, type, gemm::default_output(type));
  problem.align_as_contiguous();
  return problem;
}

gemm::Gemm random_tiny_batch(std::mt19937& random, ElementType type) {
  const auto upto = [&](int64_t most) { return std::uniform_int_distribution<int64_t>(1, most)(random); };
  const auto most = pick<int64_t>(random, {4, 16, 32});
  gemm::Gemm problem = tiny_batch({upto(most), upto(most), upto(most), 50'000 + upto(1'000'000)}, type);
  problem.set_layout(pick<std::string>(random, {"nn", "nt", "tn", "tt"}));
  problem.epilogue.set_steps(pick<std::string>(random, {"none", "bias", "row_bias"}));
  problem.epilogue.reads_c = upto(2) == 1;
  problem.has_pointer_arrays = type != ElementType::E4M3 && upto(4) == 1;
  problem.a.is_shared = !problem.has_pointer_arrays && upto(4) == 1;
  problem.align_as_contiguous();
  return problem;
}

TEST(Tiny, IsUnfitForOtherProblems) {
  for (const gemm::Shape shape : {gemm::Shape{8, 8, 8, 1}, {8, 8, 0, 1000}, {49, 8, 8, 1000}, {8, 8, 4096, 1000}}) {
    const auto family = gemm::make_tiny(tiny_batch(shape, ElementType::F32), typical_device("90"));
    EXPECT_TRUE(family->why_unfit());
    EXPECT_FALSE(family->is_specialist());
  }
}

TEST(Tiny, ServesEveryTypeOnEveryGpuWithFewBinaries) {
  std::mt19937 random(1);
  for (const DeviceFacts& device : typical_devices()) {
    for (const ElementType type : tiny_types) {
      std::set<std::string> kernels;
      for (int i = 0; i < 12; ++i) {
        const gemm::Gemm problem = random_tiny_batch(random, type);
        SCOPED_TRACE(device.name + " " + to_text(gemm::to_problem(problem).sizes));
        const auto family = gemm::make_tiny(problem, device);
        const std::vector<Config> configs = family->defaults();
        ASSERT_FALSE(configs.empty());
        for (const Config& config : configs) {
          ASSERT_FALSE(family->why_refused(config));
          EXPECT_THAT(family->fitted(family->portfolio_form(config)), testing::ElementsAre(config));
          const Plan plan = family->plan(config);
          EXPECT_EQ(plan.scratch_bytes, 0);
          EXPECT_LE(plan.launches.at(0).shared_bytes, device.shared_bytes_per_block);
          kernels.insert(plan.main_kernel_id());
        }
      }
      EXPECT_LE(kernels.size(), 8U);
    }
  }
}

TEST(Tiny, HasTheBestEstimateForLargeBatchesUpTo16ASide) {
  std::mt19937 random(2);
  for (int i = 0; i < 70; ++i) {
    gemm::Gemm problem = random_tiny_batch(random, tiny_types[static_cast<size_t>(i) % tiny_types.size()]);
    for (int64_t* side : {&problem.shape.m, &problem.shape.n, &problem.shape.k}) *side = 2 + *side % 15;
    problem.align_as_contiguous();
    std::map<Seconds, std::string> by_time;
    for (const auto& family : templates_of(problem, typical_device("90"))) {
      for (const Config& config : family->why_unfit() ? std::vector<Config>() : family->defaults()) {
        if (!family->why_refused(config)) by_time.emplace(family->estimate(config).value(), family->name());
      }
    }
    const Problem named = gemm::to_problem(problem);
    EXPECT_EQ(by_time.begin()->second, "tiny") << to_text(named.variant) << " " << to_text(named.sizes);
  }
}

TEST(Tiny, CountsBatchesIn64Bits) {
  const int64_t batch = int64_t{1} << 36;
  const auto family = gemm::make_tiny(tiny_batch({1, 2, 1, batch}, ElementType::BF16), typical_device("90"));
  const Launch launch = family->plan(family->defaults().at(0)).launches.at(0);
  EXPECT_LT(launch.grid.x, int64_t{1} << 31);
  EXPECT_EQ(std::get<Words>(launch.arguments.back()).at(0).value, batch);
}

TEST(Tiny, PadsOnlyWhereBanksConflictAndCopiesStayWide) {
  const auto layout_of = [](const gemm::Gemm& problem) { return gemm::tiny::Layout(problem, {false, {4, 4}}); };
  gemm::Gemm problem = tiny_batch({32, 32, 32, 1000}, ElementType::F32);
  // Rows of A are 128 bytes long, so they would all start in one bank. Lanes read B along a row.
  EXPECT_EQ(layout_of(problem).a().line_pitch(), 128 + 16);
  EXPECT_EQ(layout_of(problem).a().wavefronts, 1);
  EXPECT_FALSE(layout_of(problem).b().is_padded());
  problem.a.alignment = 4;
  EXPECT_FALSE(layout_of(problem).a().is_padded());
  EXPECT_EQ(layout_of(problem).a().wavefronts, 4);

  const gemm::tiny::Layout odd = layout_of(tiny_batch({3, 3, 3, 1000}, ElementType::F32));
  for (const gemm::tiny::Region& region : odd.regions()) {
    EXPECT_FALSE(region.is_padded());
    EXPECT_EQ(region.wavefronts, 1);
  }
}

TEST(Tiny, CompilesForEveryKindOfUnitAndType) {
  struct Case {
    int major;
    const char* architecture;
    ElementType type;
    const char* unit;
  };
  for (const auto& [major, architecture, type, unit] : {Case{13, "80", ElementType::E4M3, "mma"},
                                                        {13, "120", ElementType::C64, "fma"},
                                                        {12, "75", ElementType::BF16, "fma"},
                                                        {12, "90", ElementType::C128, "mma"}}) {
    const auto nvrtc = find_nvrtc(major);
    if (!nvrtc) GTEST_SKIP() << "needs NVRTC " << major;
    const auto family = gemm::make_tiny(tiny_batch({9, 7, 5, 1000}, type), typical_device(architecture));
    std::mt19937 random(3);
    const Config config = random_config(*family, {{"unit", unit}, {"thread_m", 2}, {"thread_n", 2}}, random).value();
    expect_to_compile(*nvrtc, family->plan(config).launches.at(0).kernel);
  }
}

}  // namespace
}  // namespace autotune::test
