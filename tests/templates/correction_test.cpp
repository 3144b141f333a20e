#include "core/correction.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace autotune::test {
namespace {

Correction::Network line(float slope, float bias) { return {{.inputs = 1, .outputs = 1, .weights = {slope, bias}}}; }

TEST(Correction, GivesTheNetworksMeanAndHowFarTheyDisagree) {
  const Correction correction{.centre = {10}, .unit = {2}, .networks = {line(0.25F, 0.5F), line(-0.25F, 0.5F)}};
  for (const auto& [trait, disagreement] : {std::pair{10.0F, 0.0}, {14.0F, 0.5}}) {
    const Forecast forecast = correction.correct(Seconds(2), {trait});
    EXPECT_NEAR(forecast.time.count(), 2 * std::exp(0.5), 1e-6);
    EXPECT_NEAR(forecast.disagreement, disagreement, 1e-6);
  }
}

}  // namespace
}  // namespace autotune::test
