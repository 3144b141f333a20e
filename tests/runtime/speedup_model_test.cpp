#include "select/speedup_model.hpp"

#include "support/calibrated.hpp"
#include "support/matchers.hpp"

namespace autotune::test {
namespace {

class Speedups : public testing::Test {
 protected:
  using RatioOf = std::function<double(const gemm::Shape&)>;

  /// Every shape runs on a roofline, and the baseline takes `ratio_of` times as long.
  SpeedupForecast forecast_for(const gemm::Shape& shape, const RatioOf& ratio_of) const {
    Calibration calibration;
    for (const Problem& problem : operation_.calibration_problems(kind_named("bf16"), 1)) {
      const Work work = operation_.work(problem);
      const double seconds = 3e-6 + std::hypot(work.flops / 8e14, work.bytes / 3e12);
      calibration.shapes.push_back({.variant = problem.variant,
                                    .sizes = problem.sizes,
                                    .baseline_seconds = seconds * ratio_of(gemm::from_problem(problem).shape),
                                    .times = {{.seconds = seconds}}});
    }
    gemm::Gemm product = gemm::plain_product(shape, ElementType::BF16, ElementType::BF16);
    product.set_layout("nt");
    const Problem problem = gemm::to_problem(product);
    const ShapeMap map(operation_, calibration);
    const Surroundings around = map.surroundings(operation_.position(problem).value());
    return SpeedupModel(operation_, calibration).forecast(problem, around, map).value();
  }

  static double steady(const gemm::Shape& /*shape*/) { return 1.1; }
  static double margin_of(const SpeedupForecast& forecast) { return forecast.usual.expected / forecast.usual.assured; }

  const Operation& operation_ = gemm::operation();
};

TEST_F(Speedups, AreLessSureWhereTheShapesDisagreeAndFarFromThem) {
  const SpeedupForecast near = forecast_for({1000, 4096, 4096}, steady);
  EXPECT_NEAR(near.usual.expected, 1.1, 0.01);
  EXPECT_GT(near.usual.assured, 1.05);
  const auto erratic = [](const gemm::Shape& shape) { return shape.m % 2 == 0 ? 0.9 : 1.35; };
  EXPECT_LT(forecast_for({1000, 4096, 4096}, erratic).usual.assured, 1);
  EXPECT_GT(margin_of(forecast_for({50'000, 32'768, 32'768}, steady)), 1.02 * margin_of(near));
}

TEST_F(Speedups, OfRoundProblemsFollowTheRoundShapes) {
  const auto level_if_round = [](const gemm::Shape& shape) {
    return (shape.m | shape.n | shape.k) % 256 == 0 ? 1 : 1.3;
  };
  EXPECT_LT(forecast_for({2048, 4096, 3072}, level_if_round).usual.expected, 1.05);
  EXPECT_GT(forecast_for({2000, 4096, 3072}, level_if_round).usual.expected, 1.2);
}

TEST_F(Speedups, DoNotFollowATrendBeyondTheBestThatWasSeen) {
  const auto growing = [](const gemm::Shape& shape) { return 1 + std::log2(static_cast<double>(shape.m)) / 4; };
  EXPECT_LT(forecast_for({200'000, 1024, 1024}, growing).usual.expected, 1.05 * growing({131'072}));
}

TEST_F(Speedups, NeedLessMarginWhenMemoryBindsBothSides) {
  EXPECT_LT(margin_of(forecast_for({8, 14'336, 8192}, steady)), 1.01);
  EXPECT_GT(margin_of(forecast_for({1000, 14'336, 8192}, steady)), 1.02);
}

TEST_F(Speedups, FallForASlowCallAndHardlyRiseForOneThatIsFasterThanAnyShape) {
  const SpeedupForecast forecast = forecast_for({1000, 4096, 4096}, steady);
  EXPECT_LT(forecast.at(forecast.usual_time * 2).expected, 1);
  EXPECT_NEAR(forecast.at(forecast.usual_time / 2).expected, 1.1, 0.02);
}

TEST(CalibrationShapes, TheMeasuredOnesComeFirstAndHoldTheCommonCubes) {
  for (const char* type : {"bf16", "f32", "f64"}) {
    const std::vector<Problem> measured = gemm::operation().calibration_problems(kind_named(type), 1);
    std::vector<Problem> all = gemm::operation().calibration_problems(kind_named(type), 4);
    for (const char* sizes : {"m=1024 n=1024 k=1024 batch=1", "m=4096 n=4096 k=4096 batch=1"}) {
      EXPECT_EQ(std::ranges::count(measured, parse_settings(sizes), &Problem::sizes), 1) << type << " " << sizes;
      EXPECT_EQ(std::ranges::count(all, parse_settings(sizes), &Problem::sizes), 1) << type << " " << sizes;
    }
    ASSERT_EQ(all.size(), 4 * measured.size());
    all.resize(measured.size());
    EXPECT_EQ(all, measured) << type;
  }
}

}  // namespace
}  // namespace autotune::test
