#include <cmath>

#include "gemm/problem/test_case.hpp"
#include "space/space.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"

namespace autotune::test {
namespace {

gemm::Gemm random_problem(std::mt19937& random) {
  const std::vector<int64_t> sizes{1, 2, 7, 64, 129, 2048, 65537, 3'000'000, int64_t{1} << 33};
  for (;;) {
    gemm::Gemm problem = cube(1, pick<ElementType>(random, {ElementType::F32, ElementType::BF16, ElementType::E4M3}));
    if (problem.input_type() == ElementType::F32) problem.math = static_cast<gemm::Math>(random() % 3);
    problem.shape = {pick(random, sizes), pick(random, sizes), random() % 16 == 0 ? 0 : pick(random, sizes),
                     pick<int64_t>(random, {1, 1, 3, 70000})};
    problem.set_layout(pick<std::string>(random, {"nn", "nt", "tn", "tt"}));
    for (gemm::Alignment* alignment : {&problem.a.alignment, &problem.b.alignment, &problem.c.alignment}) {
      *alignment = pick<gemm::Alignment>(random, {4, 8, 16, 16});
    }
    const auto fits = [&](gemm::Storage storage) {
      return std::log2(storage.lines) + std::log2(storage.length) + std::log2(problem.shape.batch) + 2 < 40;
    };
    if (fits(problem.stored_a()) && fits(problem.stored_b()) && fits(problem.stored_c())) return problem;
  }
}

void expect_within_limits(const Plan& plan, const DeviceFacts& device) {
  // A plan in pieces may repeat a few launches thousands of times.
  for (size_t i = 0; i < plan.launches.size(); ++i) {
    if (i >= 8 && i + 8 < plan.launches.size()) continue;
    const Launch& launch = plan.launches[i];
    EXPECT_GE(std::min({launch.grid.x, launch.grid.y, launch.grid.z}), 1);
    EXPECT_TRUE(launch.persistent || launch.grid.x < int64_t{1} << 31);
    EXPECT_LE(std::max(launch.grid.y, launch.grid.z), 65535);
    EXPECT_EQ(launch.grid.x % launch.cluster, 0);
    EXPECT_LE(launch.block.count(), 1024);
    EXPECT_LE(launch.shared_bytes, device.shared_bytes_per_block);
    for (const Argument& argument : launch.arguments) {
      const auto* map = std::get_if<TensorMap>(&argument);
      if (map == nullptr) continue;
      EXPECT_THAT(std::vector(map->extents.begin(), map->extents.begin() + 3),
                  testing::Each(AllOf(testing::Gt(0), testing::Le(int64_t{1} << 32))));
      const int64_t line_bytes = map->box[0] * size_of(map->type);
      EXPECT_EQ(line_bytes % 16, 0);
      EXPECT_THAT(map->swizzle_bytes.value_or(line_bytes), testing::AnyOf(0, 32, 64, 128));
      EXPECT_LE(map->box[1], 256);
    }
  }
}

/// Copies of A and B in either orientation with padded lines, and 64 MiB.
double most_scratch(const gemm::Gemm& problem) {
  const int64_t element_bytes = problem.math == gemm::Math::Split ? 6 : size_of(problem.input_type());
  double bytes = 64 << 20;
  for (const auto [lines, length, matrices, type, alignment] : {problem.stored_a(), problem.stored_b()}) {
    const int64_t elements = std::max(lines * round_up(length, 128), length * round_up(lines, 128));
    bytes += static_cast<double>(elements) * static_cast<double>(matrices * element_bytes);
  }
  return bytes;
}

TEST(Plans, EveryProblemHasADefaultWithoutScratchAndEveryPlanFitsItsGpu) {
  std::mt19937 random(1);
  for (int i = 0; i < 600; ++i) {
    const DeviceFacts device = typical_device(pick<std::string>(random, {"75", "80", "86", "90", "90", "100", "120"}));
    const gemm::Gemm problem = random_problem(random);
    SCOPED_TRACE(device.name + " " + to_text(gemm::to_problem(problem).sizes));
    bool is_served = false;
    for (const auto& source : templates_of(problem, device)) {
      std::vector<Config> configs = source->defaults();
      std::erase_if(configs, [&](const Config& config) { return source->why_refused(config).has_value(); });
      const auto check = [&](const Config& config) {
        Plan plan = source->plan(config);
        expect_within_limits(plan, device);
        EXPECT_LE(plan.scratch_bytes, most_scratch(problem));
        EXPECT_GT(source->estimate(config).value().count(), 0);
        return plan;
      };
      for (const Config& config : configs) {
        const Plan plan = check(config);
        is_served |= plan.scratch_bytes == 0;
        if (plan.launches.size() > 100) break;  // Plans of so many pieces are slow to make.
      }
      if (const auto config = random_config(*source, {}, random)) check(*config);
    }
    EXPECT_TRUE(is_served);
  }
}

std::string_view hoppers_objection(const gemm::Gemm& problem, const char* architecture = "sm_90") {
  return find_template(templates_of(problem, typical_device(architecture)), "hopper")->why_unfit().value_or("");
}

TEST(Plans, HopperDeclinesWhatItCannotComputeRightly) {
  EXPECT_EQ(hoppers_objection(cube(256, ElementType::F16)), "");
  EXPECT_THAT(hoppers_objection(cube(256, ElementType::F16), "sm_100"), HasSubstr("sm_90"));
  EXPECT_THAT(hoppers_objection(cube(256)), HasSubstr("only with split"));
  EXPECT_THAT(hoppers_objection(cube(127, ElementType::F32, gemm::Math::Split)), HasSubstr("K = 128"));
  EXPECT_EQ(hoppers_objection(cube(128, ElementType::F32, gemm::Math::Split)), "");
}

class HopperPasses : public testing::Test {
 protected:
  /// The objection to the config, or else the kernels of its plan.
  std::string outcome(const gemm::Gemm& problem, const std::string& changes) {
    const Templates templates = templates_of(problem, typical_device("sm_90"));
    const Config config = changed(plain_hopper, changes);
    const Template& hopper = *find_template(templates, "hopper");
    if (const Objection objection = hopper.why_refused(config)) return std::string(*objection);
    plan_ = hopper.plan(config);
    std::string entries;
    for (const Launch& launch : plan_.launches) entries += launch.kernel.entry + " ";
    return entries;
  }

  Plan plan_;
};

TEST_F(HopperPasses, SplitHasScratchForThreeTerms) {
  const gemm::Gemm problem = cube(2048, ElementType::F32, gemm::Math::Split);
  EXPECT_EQ(outcome(problem, ""), "split_f32 gemm_hopper gemm_simt ");
  EXPECT_EQ(plan_.main_launch, 1U);
  EXPECT_EQ(plan_.scratch_bytes >> 20, 48);
  EXPECT_EQ(outcome(problem, "split_k=2"), "split_f32 gemm_hopper gemm_reduce gemm_simt ");
}

TEST_F(HopperPasses, OnlyAnOperandThatNeedsItIsRepacked) {
  gemm::Gemm problem = cube(1024, ElementType::F16);
  problem.b.alignment = 2;
  EXPECT_THAT(outcome(problem, ""), HasSubstr("needs it repacked"));
  EXPECT_THAT(outcome(problem, "repack=both"), HasSubstr("gains nothing"));
  EXPECT_EQ(outcome(problem, "repack=b"), "repack_operands gemm_hopper ");
  EXPECT_EQ(plan_.scratch_bytes, 2 << 20);

  problem = cube(1024, ElementType::F32, gemm::Math::Tf32);
  EXPECT_THAT(outcome(problem, "tile_k=32"), HasSubstr("needs it repacked"));
  EXPECT_EQ(outcome(problem, "tile_k=32 swap=1"), "gemm_hopper ");
  problem.set_layout("nt");
  EXPECT_EQ(outcome(problem, "tile_k=32"), "gemm_hopper ");
  problem.set_layout("tn");
  EXPECT_THAT(outcome(problem, "tile_k=32 repack=a"), HasSubstr("needs it repacked"));
  EXPECT_EQ(outcome(problem, "tile_k=32 repack=b"), "repack_operands gemm_hopper ");
}

TEST_F(HopperPasses, AnOperandThatTheBatchesShareIsCopiedOnce) {
  gemm::Gemm problem = cube(1024, ElementType::F16);
  problem.shape.batch = 256;
  problem.b.alignment = 2;
  problem.b.is_shared = true;
  EXPECT_EQ(outcome(problem, "repack=b"), "repack_operands gemm_hopper ");
  EXPECT_EQ(plan_.scratch_bytes, 2 << 20);

  problem = cube(1024, ElementType::F32, gemm::Math::Split);
  problem.shape.batch = 4;
  problem.a.is_shared = true;
  EXPECT_EQ(outcome(problem, "swap=1"), "split_f32 gemm_hopper gemm_simt ");
  EXPECT_EQ(plan_.scratch_bytes >> 20, 6 + 4 * 6);
}

TEST_F(HopperPasses, StreamKDividesOnlyThePartialWave) {
  gemm::Gemm problem = cube(4096, ElementType::BF16);
  problem.shape.n = 128;
  problem.shape.m = int64_t{128} * 132;
  EXPECT_THAT(outcome(problem, "split_k=stream"), HasSubstr("partial wave"));
  problem.shape.m = int64_t{128} * 135;
  EXPECT_EQ(outcome(problem, "split_k=stream"), "gemm_hopper gemm_reduce ");
  EXPECT_EQ(plan_.launches[0].grid.x, 2 * 132);
  EXPECT_EQ(plan_.scratch_bytes, (132 + 3 - 1) * 128 * 128 * 4);
  EXPECT_THAT(outcome(problem, "split_k=8"), HasSubstr("63 MiB"));
}

TEST(Plans, OnlyALongRunningSumIsCutIntoSegments) {
  const auto has_segments = [](gemm::Shape shape, const std::string& changes) {
    gemm::Gemm problem = cube(1, ElementType::BF16);
    problem.shape = shape;
    const Plan plan =
        find_template(templates_of(problem, typical_device("sm_90")), "hopper")->plan(changed(plain_hopper, changes));
    return integer(plan.launches[0].kernel.macros, "SEGMENTS_K") == 1;
  };
  EXPECT_FALSE(has_segments({4096, 4096, 32768}, ""));
  EXPECT_TRUE(has_segments({4096, 4096, 32769}, ""));
  EXPECT_FALSE(has_segments({16, 4096, 14336}, ""));
  EXPECT_TRUE(has_segments({16, 4096, 65536}, ""));
  EXPECT_TRUE(has_segments({64, 64, 8192}, ""));
  EXPECT_FALSE(has_segments({64, 64, 8192}, "split_k=8"));
  EXPECT_FALSE(has_segments({64, 64, 8192}, "cluster_k=8"));
  EXPECT_TRUE(has_segments({64, 64, 4'000'000}, "split_k=128"));
  EXPECT_TRUE(has_segments({512, 512, 24640}, "split_k=4"));
  EXPECT_FALSE(has_segments({512, 512, 24640}, "split_k=8"));
  EXPECT_FALSE(has_segments({384, 384, 50432}, "split_k=14"));
}

TEST(Plans, ATestCaseGivesASharedOperandNoStride) {
  gemm::Gemm problem = cube(64);
  problem.shape.batch = 3;
  problem.a.is_shared = true;
  const TestCase test_case = gemm::operation().test_case(gemm::to_problem(problem), typical_device("sm_90"));
  EXPECT_EQ(test_case.slots[gemm::StrideA], 0U);
  EXPECT_EQ(test_case.slots[gemm::StrideB], 64U * 64);
}

TEST(Plans, ATestCaseGivesScaledOperandsDistinctScales) {
  const auto scales = [](ElementType type) {
    std::vector<double> values;
    for (const Buffer& buffer : gemm::test_case(cube(64, type), typical_device("sm_90")).buffers) {
      if (buffer.slot != gemm::AddressScaleA && buffer.slot != gemm::AddressScaleB) continue;
      EXPECT_EQ(buffer.type, ElementType::F32);
      EXPECT_THAT(buffer.fill, testing::FieldsAre(Fill::Kind::Uniform, buffer.fill.high, testing::_, testing::_));
      values.push_back(buffer.fill.low);
    }
    return values;
  };
  EXPECT_THAT(scales(ElementType::BF16), testing::IsEmpty());
  const std::vector<double> found = scales(ElementType::E4M3);
  ASSERT_EQ(found.size(), 2U);
  const double a = found[0];
  const double b = found[1];
  for (const double wrong : {1.0, a, b, a * a, b * b, a * a * b, a * b * b})
    EXPECT_GT(std::abs(wrong / (a * b) - 1), 0.25);
}

TEST(Plans, TheReferencesAndTheCandidatesShareNoFile) {
  const auto is_of_a_reference = [](std::string_view path) { return path.find("reference") != std::string_view::npos; };
  int references = 0;
  for (const EmbeddedFile& source : embedded_files()) {
    if (!source.path.starts_with("gemm/") || !source.path.ends_with(".cu")) continue;
    references += int{is_of_a_reference(source.path)};
    for (const SourceFile& file : built_in_program(source.path)->files())
      EXPECT_EQ(is_of_a_reference(file.name), is_of_a_reference(source.path)) << source.path << " has " << file.name;
  }
  EXPECT_GT(references, 0);
}

TEST(Plans, ASwapExchangesTheScalesWithTheOperands) {
  gemm::Gemm problem = cube(1024, ElementType::E4M3);
  problem.set_layout("nt");
  const Plan plan = find_template(templates_of(problem, typical_device("sm_90")), "hopper")
                        ->plan(changed(plain_hopper, "swap=1 split_k=2"));
  for (const Argument& epilogue : {plan.launches.at(0).arguments.at(5), plan.launches.at(1).arguments.at(1)}) {
    EXPECT_EQ(std::get<Words>(epilogue).at(6).value, gemm::AddressScaleB);
    EXPECT_EQ(std::get<Words>(epilogue).at(7).value, gemm::AddressScaleA);
  }
}

TEST(Plans, AnEmptySpaceIsBlamedOnWhatWasNarrowed) {
  const Templates templates = templates_of(cube(2048, ElementType::BF16), typical_device("sm_90"));
  const Narrowing narrowing{{"hopper"},
                            {{"tile_m", {256}},
                             {"tile_n", {256}},
                             {"band", {8}},
                             {"swap", {0}},
                             {"split_k", {1}},
                             {"prefetch", {0}},
                             {"repack", {"none"}},
                             {"cluster_k", {1}}}};
  EXPECT_THAT([&] { Space(templates, narrowing); }, fails_with(Cause::BadInput, "the sums do not fit in registers"));
}

TEST(Plans, AConfigFromAnotherReleaseIsRefused) {
  const Templates templates = templates_of(cube(64), typical_device("sm_75"));
  const Template& direct = *find_template(templates, "direct");
  EXPECT_FALSE(direct.why_refused(parse_settings("block_y=8 block_x=32")));
  for (const char* config : {"block_x=32", "block_x=32 block_z=8", "block_x=32 block_y=8 new=1", "block_x=48 block_y=8",
                             "block_x=wide block_y=8", "block_x=1024 block_y=8"}) {
    EXPECT_TRUE(direct.why_refused(parse_settings(config))) << config;
  }
}

}  // namespace
}  // namespace autotune::test
