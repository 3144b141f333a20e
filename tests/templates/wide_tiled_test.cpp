// The wide `mma` and `simt`, without a GPU.
#include <fmt/core.h>

#include "gemm/wide/tiled/tiled.hpp"
#include "support/matchers.hpp"
#include "support/tiled_problems.hpp"
#include "templates/compiling.hpp"

namespace autotune::test {
namespace {

TEST(TiledTemplates, HaveValidDefaultsAndOneWithoutScratch) {
  std::mt19937 random(1);
  for (const DeviceFacts& device : typical_devices()) {
    for (size_t i = 0; i < 3 * tiled_kinds.size(); ++i) {
      const TiledKind& kind = tiled_kinds[i % tiled_kinds.size()];
      const gemm::Gemm problem = random_tiled_problem(kind.type, pick<int64_t>(random, {1, 1, 20000}), random);
      const Templates templates = templates_of(problem, device);
      const Template& source = *find_template(templates, kind.family);
      SCOPED_TRACE(fmt::format("{} on {}, {}", kind.label(), device.name, to_text(gemm::to_problem(problem).sizes)));
      ASSERT_EQ(source.why_unfit().has_value(), !kind.is_on(device));
      if (source.why_unfit()) continue;
      bool needs_scratch = true;
      for (const Config& config : source.defaults()) {
        ASSERT_EQ(source.why_refused(config), std::nullopt) << to_text(config);
        EXPECT_THAT(source.estimate(config).value().count(), AllOf(testing::Gt(0), testing::Lt(1)));
        needs_scratch = needs_scratch && source.plan(config).scratch_bytes > 0;
      }
      EXPECT_FALSE(needs_scratch);
    }
  }
}

TEST(TiledTemplates, FillTheGpuWhenCIsSmall) {
  const DeviceFacts device = typical_device("90");
  for (const TiledKind& kind : std::span(tiled_kinds).first(5)) {
    for (const gemm::Shape shape : {gemm::Shape{256, 256, 4096}, {1, 1000, 8192}, {16, 16, 1 << 20}}) {
      const Templates templates = templates_of(gemm::plain_product(shape, kind.type, kind.type), device);
      const Template& source = *find_template(templates, kind.family);
      EXPECT_GE(source.plan(source.defaults().at(0)).launches[0].grid.x, device.sm_count / 2) << kind.label();
    }
  }
}

TEST(TiledTemplates, DivideKWithoutANewBinary) {
  const Templates templates = templates_of(cube(1000, ElementType::F64), typical_device("90"));
  const Template& source = *find_template(templates, "mma");
  const Config form = source.portfolio_form(source.defaults().at(0));
  for (const char* division : {"cluster_k=2", "split_k=2", "split_k=stream"}) {
    const Config config = changed(to_text(form), division);
    EXPECT_EQ(source.plan(config).main_kernel_id(), source.plan(form).main_kernel_id());
    EXPECT_EQ(source.portfolio_form(config), form);
  }
}

TEST(TiledTemplates, StandByInOneLaunchOnEveryGpu) {
  for (const DeviceFacts& device : typical_devices()) {
    for (const ElementType type : {ElementType::F64, ElementType::C64, ElementType::C128}) {
      const Launch launch = gemm::wide::standby_launch(cube(3000, type), device, Word::scratch(256));
      EXPECT_TRUE(launch.persistent);
      EXPECT_EQ(std::get<Words>(launch.arguments.back()).at(0).value, 256);
    }
  }
}

// With NVRTC 13.5, the first of these gave wrong results for any K over 16.
TEST(TiledTemplates, RefuseAWarpWithOneBlockOfSums) {
  const auto is_refused = [](ElementType type, const std::string& tiling) {
    const Templates templates = templates_of(cube(100, type), typical_device("90"));
    const Config config = parse_settings(tiling + " warps_k=1 stages=4 loads=threads cluster_k=1 split_k=1");
    return find_template(templates, "mma")->why_refused(config).has_value();
  };
  EXPECT_TRUE(is_refused(ElementType::C128, "tile_m=8 tile_n=32 tile_k=16 warps_m=1 warps_n=4"));
  EXPECT_FALSE(is_refused(ElementType::C128, "tile_m=8 tile_n=32 tile_k=16 warps_m=1 warps_n=2"));
  EXPECT_TRUE(is_refused(ElementType::F64, "tile_m=64 tile_n=8 tile_k=32 warps_m=4 warps_n=1"));
  EXPECT_FALSE(is_refused(ElementType::F64, "tile_m=64 tile_n=8 tile_k=32 warps_m=2 warps_n=1"));
}

// The assembler refuses mma.sync if the launch bounds leave it too few registers.
TEST(TiledTemplates, LeaveTheSmallestTilesRegistersEnough) {
  const auto nvrtc = find_nvrtc(13);
  if (!nvrtc) GTEST_SKIP() << "needs NVRTC 13";
  const Templates templates = templates_of(cube(100, ElementType::C128), typical_device("90"));
  const Config config = parse_settings(
      "tile_m=16 tile_n=32 tile_k=8 warps_m=2 warps_n=2 warps_k=1 stages=2 loads=threads cluster_k=1 split_k=1");
  expect_to_compile(*nvrtc, find_template(templates, "mma")->plan(config).launches.at(0).kernel);
}

class EveryTiledKind : public WithToolchain {};

TEST_P(EveryTiledKind, Compiles) {
  for (const TiledKind& kind : tiled_kinds) {
    if (!kind.is_on(device_) || (kind.family == "simt" && random_() % 2 == 0)) continue;
    const char* fixed = random_() % 3 == 0 ? "tile_k=16 cluster_k=1 split_k=2" : "tile_k=16 cluster_k=1 split_k=1";
    expect_to_compile(random_tiled_case(kind, fixed, 200, device_, random_).plan);
  }
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, EveryTiledKind,
                         testing::ValuesIn(std::vector<Toolchain>{{12, 75}, {13, 80}, {12, 90}, {13, 90}, {13, 120}}),
                         WithToolchain::label);

}  // namespace
}  // namespace autotune::test
