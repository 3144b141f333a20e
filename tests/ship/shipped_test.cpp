#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "operations.hpp"
#include "select/forecast_method.hpp"
#include "select/rank.hpp"
#include "ship/freshness.hpp"
#include "support/matchers.hpp"
#include "support/problems.hpp"
#include "support/shell.hpp"

namespace autotune::test {
namespace {

/// What the drop-in's rule would do on calibrated shapes, if each were left out of the forecast for itself.
struct LeftOut {
  void add(const Operation& operation, const Portfolio& portfolio, const DeviceFacts& device,
           const Calibration::Shape& shape) {
    const Problem problem = shape.problem(operation);
    Surroundings around = portfolio.surroundings(operation.position(problem).value());
    around.near.erase(around.near.begin());
    const std::optional<SpeedupForecast> forecast = portfolio.speedup(problem, around);
    if (!forecast || !shape.baseline_seconds) return;
    std::vector<size_t> timed(shape.times.size());
    std::ranges::transform(shape.times, timed.begin(), &Calibration::Time::entry);
    const Templates templates = operation.templates(problem, device);
    const Portfolio::Forecast chosen = portfolio.forecasts(timed, templates, around).at(0);
    const auto [expected, assured] = forecast->at(chosen.time + separator_time(default_method()));
    const double ratio =
        *shape.baseline_seconds / std::ranges::find(shape.times, chosen.entry, &Calibration::Time::entry)->seconds;
    const bool is_served = Speedup{.ratio = expected, .assured_ratio = assured}.is_clearly_faster();
    ++shapes;
    served += int{is_served};
    small_losses += int{is_served && ratio < 0.99};
    large_losses += int{is_served && ratio < 0.95};
    missed_gains += int{!is_served && ratio > 1.03};
  }

  int shapes = 0;
  int served = 0;
  int small_losses = 0;
  int large_losses = 0;
  int missed_gains = 0;
};

class Shipped : public testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(winners_.all(), testing::Not(IsEmpty())); }

  Choice choice_for(const gemm::Gemm& problem) const {
    const DeviceFacts device = facts_of(winners_.all()[0].winner.key.gpu);
    return first_choice(gemm::operation(), gemm::to_problem(problem), device, winners_).value();
  }

  Log fail_ = [](const std::string& message) { ADD_FAILURE() << message; };
  Winners winners_{{.shipped = built_file("../lib/autotune")}, fail_};
};

TEST_F(Shipped, WinnersAreAllValidForTodaysTemplates) {
  for (const auto& [database, winner] : winners_.all()) {
    EXPECT_NE(freshness_of(gemm::operation(), winner, {}).value(), db::Freshness::Invalid)
        << winner.key.gpu.name << " " << winner.key.sizes << " " << winner.key.variant << ": run scripts/ship";
  }
}

TEST_F(Shipped, CalibrationsAreOfTodaysEstimates) {
  ASSERT_THAT(winners_.calibrations(), testing::Not(IsEmpty()));
  for (const StoredCalibration& stored : winners_.calibrations())
    EXPECT_FALSE(stored.portfolio(*find_operation(stored.row.operation), fail_)->is_stale())
        << stored.row.kind << ": run scripts/ship";
}

TEST_F(Shipped, TheRuleServesManyShapesAndFewLosses) {
  LeftOut all;
  for (const StoredCalibration& stored : winners_.calibrations()) {
    const Operation& operation = *find_operation(stored.row.operation);
    const Portfolio& portfolio = *stored.portfolio(operation, fail_);
    for (const Calibration::Shape& shape : portfolio.calibration().shapes)
      all.add(operation, portfolio, facts_of(stored.row.gpu), shape);
  }
  fmt::print("Of {} shapes {} are served: {} lose over 1%, {} over 5%. {} gains of over 3% are missed.\n", all.shapes,
             all.served, all.small_losses, all.large_losses, all.missed_gains);
  EXPECT_GT(all.served, all.shapes / 3);
  EXPECT_LT(all.small_losses, all.served * 8 / 100);
  EXPECT_LT(all.large_losses, all.served * 4 / 100);
}

TEST_F(Shipped, ThePortfolioServesARangeOfMWithFewKernels) {
  const DeviceFacts device = facts_of(winners_.all()[0].winner.key.gpu);
  gemm::Gemm problem = cube(4096, ElementType::BF16);
  problem.b.k_major = true;
  std::set<std::string> kernels;
  for (problem.shape.m = 1; problem.shape.m <= 4096; problem.shape.m += 1 + problem.shape.m / 64) {
    const Choice choice = Ranking(gemm::operation(), gemm::to_problem(problem), device, winners_, fail_).next().value();
    for (const Launch& launch : choice.plan.launches) kernels.insert(launch.kernel.id());
  }
  EXPECT_LE(kernels.size(), 60U);
}

TEST_F(Shipped, TinyBatchesRunTiny) {
  for (const ElementType type : {ElementType::F32, ElementType::BF16}) {
    for (const gemm::Shape& shape : {gemm::Shape{4, 1, 4, 2'000'000}, {8, 8, 8, 50'000}}) {
      gemm::Gemm problem = gemm::plain_product(shape, type, type);
      problem.align_as_contiguous();
      EXPECT_EQ(choice_for(problem).template_name, "tiny") << name_of(type) << " " << shape.batch;
    }
  }
}

TEST_F(Shipped, AThinProductsLargeOperandNeedNotBeRepacked) {
  gemm::Gemm problem = cube(0, ElementType::BF16);
  problem.a.alignment = 8;
  problem.b.alignment = problem.c.alignment = 4;
  problem.shape = {11'730, 66, 12'924};
  EXPECT_EQ(word(choice_for(problem).config, "repack"), "b");
  problem.shape = {66, 11'730, 12'924};
  EXPECT_EQ(word(choice_for(problem).config, "repack"), "a");
}

TEST_F(Shipped, AWideLayersTilesAreFittedToM) {
  gemm::Gemm problem = cube(4096, ElementType::BF16);
  problem.b.k_major = true;
  problem.shape = {320, 128'256, 4096};
  const Config config = choice_for(problem).config;
  EXPECT_LE(round_up(320, integer(config, integer(config, "swap") == 1 ? "tile_n" : "tile_m")), 352) << to_text(config);
}

TEST_F(Shipped, DatabasesAreFoundWithNoSettingAndHoldARealSearch) {
  const TemporaryFolder folder;
  const Ending ending = run(folder, "env -u AUTOTUNE_SHIPPED autotune query --shape 2048 --gpu H100 --json");
  ASSERT_EQ(ending.status, 0) << ending.err;
  const nlohmann::json results = nlohmann::json::parse(ending.out)["results"];
  ASSERT_EQ(results.size(), 2U);
  for (const nlohmann::json& result : results) EXPECT_EQ(result["match"], "exact");
  const db::Database database = db::Database::open_to_read(results[0]["database"].get<std::string>());
  const DeviceFacts device = facts_of(database.winners()[0].key.gpu);
  EXPECT_GE(database.trial_count(to_key(gemm::to_problem(cube(2048)), device)), 64);
}

}  // namespace
}  // namespace autotune::test
