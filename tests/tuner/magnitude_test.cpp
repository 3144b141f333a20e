#include "measure/magnitude.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace autotune::test {
namespace {

TEST(TypicalMagnitude, IsTheRootMeanSquareOfOrdinaryFiniteValues) {
  EXPECT_DOUBLE_EQ(typical_magnitude({3, -4, 0, 0, NAN, INFINITY}), 2.5);
  EXPECT_DOUBLE_EQ(typical_magnitude({1e300, -1e300}), 1e300);
  EXPECT_EQ(typical_magnitude({0, NAN}), 0);
  EXPECT_EQ(typical_magnitude({}), 0);
}

TEST(TypicalMagnitude, LeavesOutSentinelsWhetherTheyAreFewOrMost) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const auto& [sentinel, count] : {std::pair{3.4e38, size_t{1}}, {-1e30, 40'000}, {-1e4, 10'000}, {0, 0}}) {
    std::vector<double> values(count, sentinel);
    for (int i = 0; i < 10'000; ++i) values.push_back(normal(random));
    EXPECT_NEAR(typical_magnitude(values), 1, 0.03) << sentinel;
  }
}

}  // namespace
}  // namespace autotune::test
